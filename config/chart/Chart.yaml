apiVersion: v2
name: mnemo
description: Keeps AI agents' memories and transcripts as custom resources
version: 0.1.0
kubeVersion: ">=1.34.0-0"
