// Package compat checks that this version of Mnemo takes what earlier ones left behind.
//
// Each folder of testdata/stored has a dump of every kind of object, and an export of each entity,
// as one version wrote them. They never change; `make keep-data NAME=v1.2.0` adds a folder.
// Each archive of testdata/local has the etcd data of a --local folder that a release's own programs
// wrote, with a dump and exports of it; keep-local.sh adds one.
// The folder testdata/crds has the CRDs of the last release; `make keep-crds` refreshes it.
package compat
