package backup

import (
	"regexp"
	"slices"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var digestForm = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Checker refuses content which no series of commits could have left.
// It keeps a few numbers for each item and receipt, and the text of one batch at most.
type Checker struct {
	// Workers is how many cores it may use. With 0, it checks each entry as it comes.
	Workers     int
	queued      []func(Sink) error
	queuedBytes int

	header   Header
	contract *contract.Contract
	keep     func(journal.Entry) error

	counts       Counts
	bytes        int64
	lastKey      string
	segmentStart int64
	// end is the index after the last message so far.
	end int64
	// expiries are those of the items, and listed those that an archive lists beside them.
	expiries, listed []memories.Expiry

	// createdAt has the item that each sequence created.
	createdAt map[int64]uuid.UUID
	// firstSeen has the creation sequence of each item without a key; no receipt can name the item earlier.
	// An item with a key is left out, since one with the same id may have been deleted before.
	firstSeen map[uuid.UUID]int64
	updated   int64
	spans     []span
}

// NewChecker checks the content of the entity that header describes, and gives keep each entry that
// passes. Contracts holds the header's contract, if that exists.
func NewChecker(header Header, contracts memories.Contracts, keep func(journal.Entry) error) (*Checker, error) {
	c := &Checker{header: header, contract: contract.BuiltIn(), keep: keep}
	c.createdAt, c.firstSeen = map[int64]uuid.UUID{}, map[uuid.UUID]int64{}
	err := header.check()
	if err == nil && header.Contract != nil {
		c.contract, err = contracts.Pinned(*header.Contract)
		err = refusal.Under("contract", err)
	}
	return c, err
}

// item makes the checks that need no other entry, and returns the rest.
func (c *Checker) item(item memories.Item) step {
	var entry journal.Entry
	wrong := c.checkItem(item)
	if wrong == nil {
		entry = item.Entry()
	}
	return func() error {
		if wrong == nil {
			wrong = c.placeItem(item)
		}
		return c.add(listItems, wrong, func() journal.Entry { return entry })
	}
}

func (c *Checker) checkItem(item memories.Item) error {
	if err := naming.CheckID("id", item.ID); err != nil {
		return err
	}
	if err := checkTime("createdAt", item.CreatedAt); err != nil {
		return err
	}
	if err := c.checkKey(uuid.MustParse(item.ID), item.Key); err != nil {
		return err
	}
	if !item.UpdatedAt.IsZero() {
		if err := checkTime("updatedAt", item.UpdatedAt); err != nil {
			return err
		}
	}
	if err := c.checkLifetime(item); err != nil {
		return err
	}
	if _, err := value.New(item.Value.Content, item.Value.Metadata); err != nil {
		return err
	}
	return c.contract.CheckStored(item.Value)
}

// placeItem checks an item against those before it, and notes what later checks need.
func (c *Checker) placeItem(item memories.Item) error {
	other, taken := c.createdAt[item.CreatedSequence]
	switch key := memories.ItemPrefix + item.ID; {
	case key == c.lastKey:
		return refusal.Invalid("id", "%s is a duplicate", item.ID)
	case key < c.lastKey:
		return refusal.Invalid("id", "%s is a duplicate or out of order; items are sorted by id", item.ID)
	case item.CreatedSequence < 1 || item.CreatedSequence > c.header.Sequence:
		return refusal.Invalid("createdSequence", "must be from 1 to the entity's sequence, %d", c.header.Sequence)
	case taken:
		return refusal.Invalid("createdSequence", "%d is also that of item %s", item.CreatedSequence, other)
	}
	id := uuid.MustParse(item.ID)
	c.createdAt[item.CreatedSequence] = id
	if item.Key == "" {
		c.firstSeen[id] = item.CreatedSequence
	}
	if !item.UpdatedAt.IsZero() {
		c.updated++
	}
	if !item.ExpiresAt.IsZero() {
		c.expiries = append(c.expiries, memories.Expiry{At: item.ExpiresAt.UTC(), ID: item.ID})
	}
	return nil
}

func (c *Checker) checkLifetime(item memories.Item) error {
	if !item.At.IsZero() {
		if err := checkTime("at", item.At); err != nil {
			return err
		}
	}
	if !item.ExpiresAt.IsZero() && (checkTime("", item.ExpiresAt) != nil || item.ExpiresAt.Unix() < 0) {
		return refusal.Invalid("expiresAt", "must be a time after 1970 in whole seconds")
	}
	if item.At.IsZero() && item.ExpiresAt.IsZero() {
		return nil
	}
	return c.header.checkVersion(journal.LatestFormat)
}

func (c *Checker) expiry(expiry memories.Expiry) error {
	c.listed = append(c.listed, expiry)
	return nil
}

func (c *Checker) checkKey(id uuid.UUID, key string) error {
	const nameBased = 5
	if key == "" {
		if id.Version() == nameBased {
			return refusal.Invalid("key", "is missing, although the id was made from one")
		}
		return nil
	}
	if err := value.CheckName("key", key); err != nil {
		return err
	}
	if want := memories.KeyID(c.header.ID, key); id.String() != want {
		return refusal.Invalid("id", "must be %s, the id of key %q in this collection", want, key)
	}
	return nil
}

func checkTime(field string, t time.Time) error {
	if year := t.UTC().Year(); t.IsZero() || year < 1 || year > 9999 || t.Nanosecond() != 0 {
		return refusal.Invalid(field, "must be a time in whole seconds")
	}
	return nil
}

// message makes the checks that need no other entry, and returns the rest.
func (c *Checker) message(m transcript.Message) step {
	var entry journal.Entry
	wrong := c.checkMessage(m)
	if wrong == nil {
		entry = m.Entry()
	}
	return func() error {
		// Only a version that can have gaps gives the next index.
		if limit := ptr.Deref(c.header.NextIndex, c.end+1); m.Index < c.end || m.Index >= limit {
			wrong = refusal.Invalid("index", "is %d; a message is missing, repeated or out of order", m.Index)
		}
		c.end = m.Index + 1
		return c.add(listMessages, wrong, func() journal.Entry { return entry })
	}
}

func (c *Checker) checkMessage(m transcript.Message) error {
	if _, err := transcript.Decode(m.Message); err != nil {
		return err
	}
	if err := c.header.checkVersion(journal.FormatOfMessage(m.Message)); err != nil {
		return err
	}
	return checkTime("time", m.Time)
}

// appended is the number of messages, the retracted ones included.
func (c *Checker) appended() int64 { return ptr.Deref(c.header.NextIndex, c.end) }

func (c *Checker) segment(start int64) error {
	var err error
	if start <= c.segmentStart || start >= c.appended() {
		err = refusal.Invalid("", "must be above %d, where the segment before starts, "+
			"and below %d, the number of messages", c.segmentStart, c.appended())
	}
	c.segmentStart = start
	return c.add(listSegments, err, func() journal.Entry { return transcript.SegmentEntry(start) })
}

// add counts and keeps the next entry of a list, or refuses it with wrong, the result of its checks.
func (c *Checker) add(list string, wrong error, encode func() journal.Entry) error {
	count := c.counts.of(list)
	if wrong != nil {
		return refusal.At(list, int(*count), wrong)
	}
	entry := encode()
	if entry.Size() > journal.MaxEntryBytes {
		err := refusal.TooLarge("", "is %d bytes; no write stores more than %d", entry.Size(), journal.MaxEntryBytes)
		return refusal.At(list, int(*count), err)
	}
	*count++
	c.lastKey, c.bytes = entry.Key, c.bytes+entry.Size()
	return c.keep(entry)
}

// Counts says how many entries have passed.
func (c *Checker) Counts() Counts { return c.counts }

// Finish follows the last Flush with the checks that need every entry.
// It returns the state of this content, without a name or a root.
func (c *Checker) Finish() (*v1alpha1.State, error) {
	h, n := c.header, c.counts
	// Each create, update and segment takes one step of the sequence. Messages take from one for all to one each.
	least, most := n.Items+c.updated+min(c.appended(), 1)+n.Segments, n.Messages+n.Segments
	switch {
	case h.Sequence < least:
		return nil, refusal.Invalid("sequence", "is %d, but this content takes at least %d", h.Sequence, least)
	case h.Kind == v1alpha1.KindTranscript && !h.mayHaveGaps() && h.Sequence > most:
		return nil, refusal.Invalid("sequence", "is %d, but this content takes at most %d", h.Sequence, most)
	case h.DeclaredMessages != nil && int64(h.DeclaredMessages.Count) > c.appended():
		return nil, refusal.Invalid("declaredMessages.count", "is above the number of messages, %d", c.appended())
	}
	if err := c.checkHistory(); err != nil {
		return nil, err
	}
	firstExpiry, err := c.keepExpiries()
	return &v1alpha1.State{
		Format: h.StateFormat(), ID: h.ID, Sequence: h.Sequence, Bytes: c.bytes, FirstExpiry: firstExpiry,
		Count: n.Items + c.appended(), Retracted: c.appended() - n.Messages,
		Contract: h.Contract, DeclaredMessages: h.DeclaredMessages, SegmentStart: c.segmentStart,
	}, err
}

// keepExpiries keeps the entries that list the items' expiries, which come last in an archive. It returns the first.
func (c *Checker) keepExpiries() (*metav1.Time, error) {
	if len(c.expiries) == 0 {
		return nil, nil
	}
	// The items came in the order of their ids.
	slices.SortStableFunc(c.expiries, func(a, b memories.Expiry) int { return a.At.Compare(b.At) })
	for _, expiry := range c.expiries {
		entry := expiry.Entry()
		c.bytes += entry.Size()
		if err := c.keep(entry); err != nil {
			return nil, err
		}
	}
	return value.Timestamp(c.expiries[0].At), nil
}

// Matches is Finish for content that was read from state. It also refuses a state that miscounts it.
// The state's numbers must take in the retractions of its journal.
func (c *Checker) Matches(state *v1alpha1.State) error {
	found, err := c.Finish()
	switch next, expires := memories.NextExpiry(state); {
	case err != nil:
		return err
	case !slices.Equal(c.expiries, c.listed):
		return refusal.Invalid("", "the archive's list of expiries is not that of its items")
	case found.FirstExpiry != nil && (!expires || next.After(found.FirstExpiry.Time)):
		return refusal.Invalid("state.firstExpiry", "is later than the expiry of item %s", c.expiries[0].ID)
	case found.Retracted != state.Retracted:
		return refusal.Invalid("state.retracted", "is %d, but the entity lacks %d", state.Retracted, found.Retracted)
	case found.Count != state.Count:
		return refusal.Invalid("state.count", "is %d, but the entity holds %d", state.Count, found.Count)
	case found.Bytes != state.Bytes:
		return refusal.Invalid("state.bytes", "is %d, but the entity holds %d", state.Bytes, found.Bytes)
	case found.SegmentStart != state.SegmentStart:
		return refusal.Invalid("state.segmentStart", "is %d, but the last segment starts at %d",
			state.SegmentStart, found.SegmentStart)
	}
	return nil
}
