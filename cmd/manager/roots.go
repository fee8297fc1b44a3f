package main

// The image holds nothing but this program. Without these authorities, no public embedder or bucket could be verified.
// They are used only where the system has none.
import _ "golang.org/x/crypto/x509roots/fallback"
