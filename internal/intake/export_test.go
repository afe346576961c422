package intake

import (
	"bytes"
	"context"
)

// Text is Import for the bytes of a report, or of its JSON, or of a scenario.
func Text(data []byte, o Options) (Result, error) {
	return Import(context.Background(), "-", bytes.NewReader(data), o)
}
