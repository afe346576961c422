package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/tfrepro/tfrepro/internal/script"
)

// The script has no jq. query.awk evaluates the part of the language that picks values out of a
// document, from a tree of JSON arrays: [OPERATION, OPERAND...].

func node(operation string, operands ...string) string {
	return "[" + strings.Join(append([]string{jsonString(operation)}, operands...), ",") + "]"
}

func beyond(part fmt.Stringer) error {
	return fmt.Errorf("jq is not a POSIX utility, and %.60q is beyond the part of it that the script has", part)
}

// jq translates the command to SOURCE... query MODE TREE [VALUE].
func jq(c call) ([]string, error) {
	if script.HasVariable(c.Operands[0]) || script.HasVariable(strings.Join(c.Operands[2:], "")) {
		return nil, errors.New("the query or the value holds a variable that is not known until the script runs")
	}
	query, err := gojq.Parse(c.Operands[0])
	if err != nil {
		return nil, err
	}
	tree, err := queryTree(query)
	words := []string{"in_file", c.Operands[1]}
	switch c.Operands[1] {
	case "plan":
		words = planSource(c)
	case "state":
		words = []string{"in_state"}
	}
	mode := "each"
	if c.Options["-s"] != "" {
		mode = "slurp"
	}
	words = append(words, "query", mode, tree)
	for _, value := range c.Operands[2:] {
		words = append(words, jsonOrString(value))
	}
	return words, err
}

func queryTree(q *gojq.Query) (string, error) {
	if len(q.FuncDefs)+len(q.Imports)+len(q.Patterns) > 0 || q.Meta != nil {
		return "", beyond(q)
	}
	if q.Term != nil {
		return termTree(q.Term)
	}
	switch q.Op {
	case gojq.OpPipe, gojq.OpComma, gojq.OpEq, gojq.OpNe, gojq.OpAnd, gojq.OpOr:
		return operation(q.Op.String(), q.Left, q.Right)
	}
	return "", beyond(q)
}

func operation(name string, operands ...*gojq.Query) (string, error) {
	trees := make([]string, len(operands))
	for i, q := range operands {
		var err error
		if trees[i], err = queryTree(q); err != nil {
			return "", err
		}
	}
	return node(name, trees...), nil
}

func termTree(t *gojq.Term) (string, error) {
	suffixes, tree := t.SuffixList, node(".")
	if t.Type == gojq.TermTypeIndex {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	} else if t.Type != gojq.TermTypeIdentity {
		var err error
		if tree, err = primary(t); err != nil {
			return "", err
		}
	}
	for i := 0; i < len(suffixes); i++ {
		s, optional := suffixes[i], i+1 < len(suffixes) && suffixes[i+1].Optional
		if optional {
			i++
		}
		step := node("each", strconv.FormatBool(optional))
		if key, ok := constantIndex(s.Index); ok {
			step = node("index", strconv.FormatBool(optional), key)
		} else if !s.Iter {
			return "", beyond(t)
		}
		tree = node("|", tree, step)
	}
	return tree, nil
}

// constantIndex returns, as JSON, an index that is a name, a plain string or a whole number.
func constantIndex(index *gojq.Index) (string, bool) {
	switch {
	case index == nil || index.IsSlice:
		return "", false
	case index.Name != "":
		return jsonString(index.Name), true
	case index.Str != nil:
		return jsonString(index.Str.Str), index.Str.Queries == nil
	}
	key := index.Start.String()
	_, err := strconv.Atoi(key)
	return key, json.Valid([]byte(key)) && (err == nil || key[0] == '"')
}

func primary(t *gojq.Term) (string, error) {
	bare := *t
	bare.SuffixList = nil
	switch {
	case json.Valid([]byte(bare.String())):
		return node("literal", bare.String()), nil
	case t.Type == gojq.TermTypeQuery:
		return queryTree(t.Query)
	case t.Type == gojq.TermTypeArray:
		return operation("collect", t.Array.Query)
	case t.Type == gojq.TermTypeFunc:
		switch fmt.Sprint(t.Func.Name, "/", len(t.Func.Args)) {
		case "length/0", "not/0", "select/1", "any/2", "all/2":
			return operation(t.Func.Name, t.Func.Args...)
		case "map/1":
			body, err := queryTree(t.Func.Args[0])
			return node("collect", node("|", node("each", "false"), body)), err
		}
	}
	return "", beyond(&bare)
}
