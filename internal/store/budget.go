package store

import (
	"context"
	"errors"
	"math"
	"sync"
)

// Unlimited is the limit of a budget that allows everything.
const Unlimited = math.MaxInt64

// usualSize is a little more than a core takes.
const usualSize = 120e6

// ErrOverBudget is the error for a binary that was not fetched because of a Budget.
var ErrOverBudget = errors.New("the download budget is used up")

// A Budget limits downloads. It counts the size of each program on disk, which every source can tell
// and which is more than was transferred. A download is expected to be as large as the largest of its
// product so far, so only one that is larger than all before it can overrun the limit.
type Budget struct {
	limit int64

	mu sync.Mutex
	// reserved is what the downloads under way are expected to take. ended is closed when one ends.
	spent, reserved int64
	ended           chan struct{}
	largest         map[product]int64
}

// NewBudget returns a budget of so many bytes.
func NewBudget(limit int64) *Budget {
	return &Budget{limit: limit, ended: make(chan struct{}), largest: map[product]int64{}}
}

// Limit returns the bytes that the budget was made with.
func (b *Budget) Limit() int64 { return b.limit }

// An allowance is a budget, less the room for some downloads that are to come.
type allowance struct {
	*Budget
	spare int
}

type allowanceKey struct{}

// Apply returns a context under which downloads count against the budget, and are refused
// unless they leave room for spare more of their size.
func (b *Budget) Apply(ctx context.Context, spare int) context.Context {
	return context.WithValue(ctx, allowanceKey{}, allowance{b, spare})
}

// reserve waits until the budget of ctx, if it has one, allows a download. settle takes the size that it had.
func reserve(ctx context.Context, p product) (settle func(size int64), err error) {
	a, ok := ctx.Value(allowanceKey{}).(allowance)
	if !ok {
		return func(int64) {}, nil
	}
	for {
		a.mu.Lock()
		expected, known := a.largest[p]
		if !known {
			expected = usualSize
		}
		left, idle, ended := a.limit-a.spent, a.reserved == 0, a.ended
		// The first download goes ahead alone even in a small budget, to learn the size.
		if expected*int64(1+a.spare) <= left-a.reserved || (!known && idle && left > 0) {
			a.reserved += expected
			a.mu.Unlock()
			return func(size int64) { a.settle(p, expected, size) }, nil
		}
		a.mu.Unlock()
		if idle {
			return nil, ErrOverBudget
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *Budget) settle(p product, expected, size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved, b.spent = b.reserved-expected, b.spent+size
	if size > 0 {
		b.largest[p] = max(b.largest[p], size)
	}
	close(b.ended)
	b.ended = make(chan struct{})
}
