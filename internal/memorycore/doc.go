// Package memorycore is the parent of the packages that hold Mnemo's rules.
//
// They take values and return values. Time, new ids and whatever must be looked up come in as
// arguments, so the webhook can run them again on every retry and a test needs no cluster.
package memorycore
