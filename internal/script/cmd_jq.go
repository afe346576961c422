package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/tfrepro/tfrepro/internal/observe"
)

func compileJQ(query string) (*gojq.Code, error) {
	parsed, err := gojq.Parse(query)
	if err != nil {
		return nil, fmt.Errorf("the query %q: %w", query, err)
	}
	return gojq.Compile(parsed)
}

func checkJQ(_ *Program, c Call) error {
	_, err := compileJQ(c.Operands[0])
	return err
}

func (m *machine) jqInputs(c Call) ([]observe.Value, error) {
	var content string
	var err error
	switch c.Operands[1] {
	case "plan":
		content, _, err = m.plan(c)
	case "state":
		content, _, err = m.ask(m.Tools[0], m.chdir, observe.ReadState, "show", "-json")
	default:
		content, err = m.read(c.Operands[1])
	}
	if err != nil {
		return nil, err
	}
	inputs := []observe.Value{}
	for decoder := observe.NewDecoder(content); ; {
		var v observe.Value
		if err := decoder.Decode(&v); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, c.missing("%s is not JSON: %v", c.Operands[1], err)
		}
		inputs = append(inputs, v)
	}
	switch source := c.Operands[1]; {
	case c.Options["-s"] != "":
		return []observe.Value{inputs}, nil
	case len(inputs) == 0 && (source == "stdout" || source == "stderr"):
		return nil, c.missing("the program printed no JSON on %s", source)
	}
	return inputs, nil
}

func runJQ(m *machine, c Call) error {
	const maxResults = 100_000
	code, err := compileJQ(c.Operands[0])
	if err != nil {
		return err
	}
	inputs, err := m.jqInputs(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(m.ctx, m.Timeout)
	defer cancel()
	var results []observe.Value
	for _, input := range inputs {
		for iter := code.RunWithContext(ctx, input); ; {
			v, ok := iter.Next()
			if !ok {
				break
			}
			if err, failed := v.(error); failed {
				return cannotTell("the query failed: %v", err)
			}
			results = append(results, v)
			if len(results) > maxResults {
				return cannotTell("the query gives more than %d results", maxResults)
			}
		}
	}
	wrong := func(v observe.Value) bool { return v == nil || v == false }
	if want, given := c.Want(); given {
		wrong = func(v observe.Value) bool { return !observe.Equals(v, want) }
	}
	var shown []string
	for _, v := range results[:min(len(results), 10)] {
		shown = append(shown, observe.Show(v))
	}
	// Without "!" all results must be right, and with it none may be.
	right := len(slices.DeleteFunc(slices.Clone(results), wrong))
	return c.expectValue(right > 0 && (c.negated() || right == len(results)), "it gives", cmp.Or(strings.Join(shown, ", "), "nothing"))
}
