// Package client reads and writes Mnemo's Memories and Transcripts from Go.
//
// Make one [Client] for the process, and open a handle for each piece of work with
// [OpenMemories] or [OpenTranscript]. A handle follows one entity by its id.
//
// Every read returns the [Basis] it was made at. A write with [Expect] commits only
// if nobody else has committed since, however long ago that read was.
//
// A write ends in one of three ways: it commits; it fails with [ErrUncertain], and may
// have committed or may yet; or it fails with any other error, and did nothing.
// A fixed request, which names an [Operation], is stored once however often it is sent.
// Use fixed requests wherever the work may be repeated, as a controller's always may.
//
// Concurrent writes to one entity share a commit. With [WithDataAPI], so do those of different processes.
//
// The package shares its name with controller-runtime's client. Import it as mnemo to use both.
package client
