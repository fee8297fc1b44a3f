package journal

// Batch is the size of one request of a long series, as an import or a fork writes them.
// It should be large enough that folds, not round trips, set the pace, and should leave room in the head.
type Batch struct{ entries, bytes, keyBytes int }

// With is the Batch with one more entry, of some size as a request holds it.
func (b Batch) With(bytes int, key string) Batch {
	return Batch{b.entries + 1, b.bytes + bytes, b.keyBytes + len(key)}
}

// Fits reports whether the Batch is small enough. In a bucket it is staged, so the head holds only its ids and keys.
func (b Batch) Fits(inBucket bool) bool {
	if inBucket {
		return b.entries <= MaxBatch*3/4 && b.bytes <= 4<<20 && b.keyBytes <= 96<<10
	}
	return b.entries <= MaxBatch/2 && b.bytes <= MaxRequestBytes/2
}
