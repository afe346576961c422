package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/tfrepro/tfrepro/internal/result"
)

func compileJQ(query string) (*gojq.Code, error) {
	parsed, err := gojq.Parse(query)
	if err != nil {
		return nil, fmt.Errorf("the query %q: %w", query, err)
	}
	return gojq.Compile(parsed)
}

func checkJQ(ch *checker, c call) error {
	if c.args[1] == "plan" && !ch.savedPlan && c.options[planOption] == "" {
		return errors.New("there is no saved plan: run terraform plan -out=FILE first, or give -plan=FILE")
	}
	_, err := compileJQ(c.args[0])
	return err
}

func (m *machine) jqInputs(c call) ([]jsonValue, error) {
	var content string
	var err error
	switch c.args[1] {
	case "plan":
		content, err = m.planJSON(c)
	case "state":
		content, err = m.stateJSON()
	default:
		content, err = m.read(c.args[1])
	}
	if err != nil {
		return nil, err
	}
	inputs := []jsonValue{}
	for decoder := newDecoder(content); ; {
		var v jsonValue
		if err := decoder.Decode(&v); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, c.missing("%s is not JSON: %v", c.args[1], err)
		}
		inputs = append(inputs, v)
	}
	if c.options["-s"] != "" {
		return []jsonValue{inputs}, nil
	}
	return inputs, nil
}

func runJQ(m *machine, c call) error {
	const maxResults = 100_000
	code, err := compileJQ(c.args[0])
	if err != nil {
		return err
	}
	inputs, err := m.jqInputs(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(m.ctx, m.Timeout)
	defer cancel()
	var results []jsonValue
	for _, input := range inputs {
		for iter := code.RunWithContext(ctx, input); ; {
			v, ok := iter.Next()
			if !ok {
				break
			}
			if err, failed := v.(error); failed {
				return failf(result.KindUnjudged, "the query failed: %v", err)
			}
			results = append(results, v)
			if len(results) > maxResults {
				return failf(result.KindUnjudged, "the query gives more than %d results", maxResults)
			}
		}
	}
	claim := fmt.Sprintf("`%s` holds", c.args[0])
	wrong := func(v jsonValue) bool { return v == nil || v == false }
	if len(c.args) == 3 {
		claim = fmt.Sprintf("`%s` gives %s", c.args[0], c.args[2])
		wrong = func(v jsonValue) bool { return !equals(v, c.args[2]) }
	}
	shown := []string{"nothing"}
	if len(results) > 0 {
		shown = nil
	}
	for _, v := range results[:min(len(results), 10)] {
		shown = append(shown, show(v))
	}
	// "! jq" says that none is, which is more than that not all are.
	if c.negated() && slices.ContainsFunc(results, wrong) && slices.ContainsFunc(results, func(v jsonValue) bool { return !wrong(v) }) {
		return c.expect(true, claim+" for some results", "it gives "+strings.Join(shown, ", "))
	}
	return c.expect(len(results) > 0 && !slices.ContainsFunc(results, wrong), claim, "it gives "+strings.Join(shown, ", "))
}
