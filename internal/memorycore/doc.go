// Package memorycore is the parent of the packages that hold Mnemo's rules. docs/architecture.md has a map of them.
//
// They take values and return values, with no client, clock or randomness. Time, new ids and whatever must be looked
// up come in as arguments, so the webhook can run them again on every retry and a test needs no cluster.
// To see how a write commits, start with journal/write.go.
package memorycore
