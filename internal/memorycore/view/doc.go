// Package view holds the rules of a View: what its spec may say, which entries it selects,
// what its budget drops, when a basis is stale, and what a deletion erases.
//
// The entry point is [Assemble], which makes a capture. A capture passes through the files in this order:
//
//   - validate.go checks the spec, and source.go defines what the caller must then open for each source.
//   - assemble.go has members.go take the members, and then lets the sources take turns. basis.go names what it read.
//   - select.go says what each field of a select means. select_walk.go and select_search.go find what it chooses.
//   - window.go shapes a transcript's window: its system messages, its whole turns, and its newest one.
//   - groups.go keeps a tool call with its results, and read.go fetches the items.
//   - budget.go clips, and counts tokens and bytes, and item.go turns each item that fits into an entry.
//
// The rest is about a stored View: limits.go, edit_members.go, erase.go and restore.go.
//
// A capture chooses among ids, and reads a value only to filter it, to find its tool group or to return it.
// So its memory depends on what it returns, and not on the number or the size of the items that it passes over.
package view
