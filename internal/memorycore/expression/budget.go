package expression

import "errors"

// Cost is work, in units of about ten nanoseconds of one core. It is counted and never timed,
// so whether a check is refused does not depend on how busy the machine is.
type Cost int64

const (
	// Second is about a second of work.
	Second Cost = 100_000_000
	// MaxMemory is how many bytes one evaluation, validation or compilation may hold.
	MaxMemory = 16 << 20

	// pollEvery is how much work may pass between two checks of whether the request has ended.
	pollEvery = Second / 1000
)

var (
	// ErrTooExpensive means that some work would have passed its Budget, in time or in memory.
	ErrTooExpensive = errors.New("too expensive")
	// ErrAbandoned means that some work was stopped because its request had ended.
	ErrAbandoned = errors.New("the request ended before its checks did")
)

// Budget is what a series of checks may still spend. It is for one goroutine.
//
// The invariant is that work is paid for before it is done. Code that runs under Run calls Spend
// and Hold ahead of each step, and they do not return if the step is beyond the Budget. For example,
// s.replace(a, b) first counts the matches and holds the size of its result, and only then builds it.
type Budget struct {
	left         Cost
	untilPoll    Cost
	held, memory int64
	done         <-chan struct{}
	// stopped is why the current Run was stopped, if it was.
	stopped error
}

// NewBudget returns a Budget with MaxMemory. Done, if not nil, is closed when nobody waits for the result any longer.
func NewBudget(cost Cost, done <-chan struct{}) *Budget {
	return &Budget{left: cost, memory: MaxMemory, done: done}
}

// WithMemory sets another limit than MaxMemory, and returns b.
func (b *Budget) WithMemory(bytes int64) *Budget {
	b.memory = bytes
	return b
}

// Left is the cost that may still be spent.
func (b *Budget) Left() Cost { return b.left }

// Grant adds to what may be spent, but lets no more than ceiling be saved up.
func (b *Budget) Grant(cost, ceiling Cost) { b.left = min(b.left+cost, ceiling) }

// Done is closed when nobody waits for the result any longer.
func (b *Budget) Done() <-chan struct{} { return b.done }

// Run calls work, and returns its error or the reason for which it was stopped.
//
// Stopping is a panic that never leaves Run, since neither the CEL nor the JSON Schema library
// has a way for a callback to end the whole evaluation.
func (b *Budget) Run(work func() error) (err error) {
	b.stopped = nil
	defer func() {
		if b.stopped != nil {
			_ = recover() // CEL may have recovered already
			err = b.stopped
		}
	}()
	return work()
}

// Spend pays for work that is about to be done.
func (b *Budget) Spend(cost Cost) {
	if cost > b.left {
		b.stop(ErrTooExpensive)
	}
	b.left -= cost
	if b.untilPoll -= cost; b.untilPoll > 0 {
		return
	}
	select {
	case <-b.done:
		b.stop(ErrAbandoned)
	default:
		b.untilPoll = pollEvery
	}
}

// Hold pays for memory that is about to be allocated.
func (b *Budget) Hold(bytes int64) {
	if bytes > b.memory-b.held {
		b.stop(ErrTooExpensive)
	}
	b.held += bytes
}

// Held is how much memory is held.
func (b *Budget) Held() int64 { return b.held }

// ReleaseTo gives back all the memory that was held since Held returned mark.
func (b *Budget) ReleaseTo(mark int64) { b.held = mark }

func (b *Budget) stop(reason error) {
	b.stopped = reason
	panic(reason)
}
