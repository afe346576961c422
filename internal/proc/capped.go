package proc

import (
	"fmt"
	"strings"
)

// MaxOutput is the most that is kept of one output stream.
const MaxOutput = 16 << 20

// tailSize is the part of MaxOutput that holds the end of a stream, where the errors are.
const tailSize = 1 << 20

// A Capped keeps the beginning and the end of a stream, and never makes its writer wait.
type Capped struct {
	head []byte
	tail []byte // a ring
	past int64  // bytes written after the head was full
}

func (c *Capped) Write(p []byte) (int, error) {
	const headSize = MaxOutput - tailSize
	n := min(len(p), headSize-len(c.head))
	if need := len(c.head) + n; need > cap(c.head) && need > tailSize {
		c.head = append(make([]byte, 0, headSize), c.head...) // once, so that growing leaves no garbage
	}
	c.head = append(c.head, p[:n]...)
	for rest := p[n:]; len(rest) > 0; {
		if c.tail == nil {
			c.tail = make([]byte, tailSize)
		}
		n := copy(c.tail[c.past%tailSize:], rest)
		c.past += int64(n)
		rest = rest[n:]
	}
	return len(p), nil
}

// Text returns what was kept, and whether anything was dropped. It empties c.
func (c *Capped) Text() (string, bool) {
	head, tail, past := c.head, c.tail, c.past
	*c = Capped{}
	var b strings.Builder
	b.Grow(len(head) + len(tail) + 64)
	b.Write(head)
	if past <= tailSize {
		b.Write(tail[:past])
		return b.String(), false
	}
	fmt.Fprintf(&b, "\n[... %d bytes left out ...]\n", past-tailSize)
	b.Write(tail[past%tailSize:])
	b.Write(tail[:past%tailSize])
	return b.String(), true
}
