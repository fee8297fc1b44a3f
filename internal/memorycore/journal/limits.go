package journal

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Limits. Bytes are counted as the API server encodes them: "<", for example, becomes the six bytes \u003c.
const (
	// MaxRequestBytes bounds the requests of one write together.
	MaxRequestBytes = 512 << 10
	// MaxValueBytes bounds the text and metadata of one item or message in a bucket, as they are and not encoded.
	MaxValueBytes = 16 << 20
	// MaxStagedBytes bounds the JSON of a staged request, in which "<" is one byte.
	MaxStagedBytes = 24 << 20
	// MaxEntryBytes bounds an entry of an archive, which adds little to what its request said.
	MaxEntryBytes = MaxStagedBytes + 4<<10
	// MaxSpecBytes bounds a head's spec.
	MaxSpecBytes = 256 << 10
	// MaxHeadBytes leaves room, below etcd's limit, for a status write and a deletion.
	MaxHeadBytes = 1280 << 10
	// MaxRequests is the number of requests that one write may carry.
	MaxRequests = 1024
	// MaxBatch is the number of changes or messages in one request or spec.
	MaxBatch = 4096
	// MaxSequence is the largest integer that every JSON reader keeps exact.
	MaxSequence = 1<<53 - 1

	// maxUserBytes is what the CRDs allow for the user of a commit and of its Record.
	maxUserBytes = 4096

	// A journal past foldBytes needs a fold. That keeps heads small, since the cost of a write grows with its head.
	foldBytes = 4 << 10
	// A journal past fullBytes takes no more content until it is folded.
	fullBytes = 128 << 10
)

var errJournalFull = refusal.New(v1alpha1.ReasonBusy, "",
	"the journal is full until the manager has folded it; try again")

// CheckBatch refuses a list of changes or messages that is too long.
func CheckBatch(field string, length int) error {
	if length > MaxBatch {
		return refusal.TooLarge(field, "has %d entries; the limit is %d. Send them in several requests",
			length, MaxBatch)
	}
	return nil
}

// CheckRequestBytes refuses the requests of one write if they are too large together.
func CheckRequestBytes(size int) error {
	if size > MaxRequestBytes {
		return refusal.TooLarge("requests", "are %d bytes; the limit for one write is %d. Send less at a time, or %s",
			size, MaxRequestBytes, UseBucket)
	}
	return nil
}

// UseBucket is the advice for a value that is too large for etcd.
const UseBucket = "set spec.storage to Bucket, where the data API takes values of up to 16 MiB"

// CheckValueBytes refuses an item or a message that is too large even for a bucket.
func CheckValueBytes(size int) error {
	if size > MaxValueBytes {
		return refusal.TooLarge("", "is %d bytes; the limit is %d. Store a reference to it", size, MaxValueBytes)
	}
	return nil
}

// CheckStagedBytes refuses a request that is too large even for a bucket.
func CheckStagedBytes(size int) error {
	if size > MaxStagedBytes {
		return refusal.TooLarge("", "the request is %d bytes as JSON; the limit is %d. Send less at a time",
			size, MaxStagedBytes)
	}
	return nil
}

// CheckReplacedBytes refuses a write that changes or erases this many bytes of large values, since it must read them.
func CheckReplacedBytes(size int64) error {
	const most = 4 * MaxValueBytes
	if size > most {
		return refusal.TooLarge("", "the large values that this changes or erases have more than %d bytes together; "+
			"name fewer at a time", most)
	}
	return nil
}

// CheckSpecBytes refuses a spec that is too large.
func CheckSpecBytes(size int) error {
	if size > MaxSpecBytes {
		return refusal.TooLarge("spec",
			"is %d bytes; the limit is %d. Import the content, or write it through requests", size, MaxSpecBytes)
	}
	return nil
}

// CheckHeadBytes refuses a write that grows a head from before to after bytes, if that is past the limit.
// The answer is Busy if a fold of the state's journal is due, since that makes room.
func CheckHeadBytes(state *v1alpha1.State, before, after int) error {
	switch {
	case after <= MaxHeadBytes || after <= before:
		return nil
	case Size(state.Journal) > foldBytes:
		return errJournalFull
	}
	return refusal.TooLarge("", "the object would be %d bytes; the limit is %d. "+
		"Send less at a time, or shorten its spec and annotations", after, MaxHeadBytes)
}

// CheckRestoredHeadBytes is CheckHeadBytes for a head from a dump. The limit is a little higher, since the head has
// gained a status and the mark of a restore after its last write.
func CheckRestoredHeadBytes(size int) error {
	const slackBytes = 32 << 10
	return CheckHeadBytes(&v1alpha1.State{}, MaxHeadBytes+slackBytes, size)
}

// IsFull reports whether the journal must be folded before it takes more content.
func IsFull(state *v1alpha1.State) bool { return Size(state.Journal) > fullBytes }

// Size estimates the encoded size of commits, without encoding them. It ignores escapes, so it only decides when to
// fold, and CheckHeadBytes guards the real size. A write gets Busy for its size only if by this estimate the journal
// needs a fold, so the next fold always ends that Busy.
func Size(commits []v1alpha1.Commit) int {
	const perCommit, perChange, perRedaction, perOperation, perOrigin = 100, 110, 80, 90, 40
	size := 0
	for _, c := range commits {
		size += perCommit + len(c.RequestID) + len(c.User)
		if c.Operation != nil {
			size += perOperation + len(c.Operation.ContextID) + len(c.Operation.Position)
		}
		if c.Origin != nil {
			size += perOrigin + len(c.Origin.ContextID) + len(c.Origin.Parent)
		}
		for _, change := range c.Changes {
			size += perChange + len(change.Key) + len(change.Reason)
			if v := change.Value; v != nil {
				size += len(v.Content) + len(v.Metadata) + len(v.JSON)
			}
		}
		for _, m := range c.Messages {
			size += messageSize(m)
		}
		for _, r := range c.Redactions {
			size += perRedaction + messageSize(r.Message)
		}
	}
	return size
}

func messageSize(m v1alpha1.Message) int {
	const perMessage = 30
	return perMessage + len(m.Content) + len(m.JSON) + len(m.Metadata) + len(m.MetadataJSON)
}
