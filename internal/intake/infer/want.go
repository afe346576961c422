package infer

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxLength bounds the length that a use can ask of a made-up list or string.
const maxLength = 256

// wants is what the uses of a value ask of it. Each would fail without it.
type wants struct {
	// needed says that it cannot be null.
	needed bool
	// length is the fewest elements that it can have, and keys are attributes or keys that it must have.
	length int
	keys   []string
	// takes holds strings that it must be, each in some element of the collection around it.
	takes []string
	// rules are for a string.
	rules []rule
	// encoded holds what comes out of a string when a function takes it apart.
	encoded []encoded
	// low and high bound a number, or the length of anything else. isTrue is for a bool.
	low, high *int
	isTrue    bool
}

// An encoding is a way in which a string holds another value.
type encoding struct {
	form form
	// with is the separator or the pattern.
	with string
}

type form int

const (
	asBase64  form = iota // a string
	asJSON                // any value
	asPieces              // a list of strings, between separators
	asMatches             // a list of the matches of a pattern
)

type encoded struct {
	encoding
	*shape
	// tried says that every use catches a failure to decode. The fallback is then rarely of use, so
	// the string is still made to fit if nothing else is asked of it.
	tried bool
}

// insist records something about the shapes from which v may come, unless a failure would be caught.
func (s *scope) insist(v value, record func(*shape)) {
	for _, from := range v.learners() {
		if !s.guarded || from.decoded {
			from.needed = true
			record(from)
		}
	}
}

func (s *scope) present(v value) { s.insist(v, func(*shape) {}) }

func (s *scope) atLeast(v value, length int) {
	for _, from := range v.learners() {
		from.positional = true
	}
	s.insist(v, func(from *shape) { from.length = max(from.length, min(length, maxLength)) })
}

func (s *scope) demand(v value, r rule) {
	const most = 16
	s.insist(v, func(from *shape) {
		if r.holds != nil && len(from.rules) < most && !slices.ContainsFunc(from.rules, func(other rule) bool { return other.name == r.name }) {
			from.rules = append(from.rules, r)
		}
	})
}

// inner returns the shapes of what is encoded in the strings that v may come from.
func (s *scope) inner(v value, e encoding) (inner value) {
	s.present(v.use(str))
	if s.guarded && e.form != asJSON && e.form != asBase64 {
		return nil
	}
	for _, from := range v.learners() {
		i := slices.IndexFunc(from.encoded, func(other encoded) bool { return other.encoding == e })
		if i < 0 {
			i = len(from.encoded)
			from.encoded = append(from.encoded, encoded{e, &shape{learns: true, name: from.name, indexed: true, decoded: s.guarded}, true})
		}
		from.encoded[i].tried = from.encoded[i].tried && s.guarded
		inner = inner.or(value{from.encoded[i].shape})
	}
	return inner
}

// hasKey records that v must have a key. If a loop makes its keys, what they are made from must take that value.
func (s *scope) hasKey(v value, key string) {
	s.insist(v.or(v.each(func(one *shape) value {
		if one.fields[key] != nil {
			return nil
		}
		return one.mergedFrom
	})), func(from *shape) { from.keys = added(from.keys, key) })
	s.insist(v.each(func(one *shape) value { return one.keyedBy }), func(from *shape) { from.takes = added(from.takes, key) })
}

// added returns a sorted set with one more string, unless it is full.
func added(set []string, s string) []string {
	if i, found := slices.BinarySearch(set, s); !found && len(set) < maxLength {
		return slices.Insert(set, i, s)
	}
	return set
}

// require records what would make a condition true. It knows the common forms of a validation.
func (s *scope) require(condition hclsyntax.Expression) {
	switch e := condition.(type) {
	case *hclsyntax.ParenthesesExpr:
		s.require(e.Expression)
	case *hclsyntax.ConditionalExpr:
		s.require(e.TrueResult)
		s.require(e.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		s.requireCall(e)
	case *hclsyntax.BinaryOpExpr:
		switch e.Op {
		case hclsyntax.OpLogicalAnd:
			s.require(e.LHS)
			s.require(e.RHS)
		case hclsyntax.OpLogicalOr: // the left side is mostly a test for null
			s.require(e.RHS)
		default:
			s.requireComparison(e)
		}
	case *hclsyntax.ScopeTraversalExpr, *hclsyntax.RelativeTraversalExpr:
		s.insist(s.eval(e), func(from *shape) { from.isTrue = true })
	}
}

func (s *scope) requireCall(e *hclsyntax.FunctionCallExpr) {
	switch {
	case e.Name == "can" && len(e.Args) == 1:
		s.eval(e.Args[0])
	case e.Name == "try" && len(e.Args) > 0:
		s.require(e.Args[0])
	case among(e.Name, "alltrue anytrue") && len(e.Args) == 1:
		if loop, ok := e.Args[0].(*hclsyntax.ForExpr); ok {
			s.with(loop.KeyVar, fixed(open)).with(loop.ValVar, s.eval(loop.CollExpr).element(iterable)).require(loop.ValExpr)
		}
	case len(e.Args) != 2:
	case e.Name == "contains":
		if choices, ok := s.constant(e.Args[0]).(*hclsyntax.TupleConsExpr); ok && len(choices.Exprs) > 0 {
			s.requireOneOf(s.eval(e.Args[1]), choices.Exprs)
		}
	case e.Name == "startswith":
		s.demand(s.eval(e.Args[0]), matching("^"+regexp.QuoteMeta(s.text(e.Args[1]))))
	case e.Name == "endswith":
		s.demand(s.eval(e.Args[0]), matching(regexp.QuoteMeta(s.text(e.Args[1]))+"$"))
	case e.Name == "strcontains":
		s.demand(s.eval(e.Args[0]), matching(regexp.QuoteMeta(s.text(e.Args[1]))))
	}
}

func (s *scope) requireOneOf(v value, choices []hclsyntax.Expression) {
	var texts []string
	for _, choice := range choices {
		if n, ok := s.number(choice); ok {
			s.insist(v, func(from *shape) { from.low, from.high = &n, &n })
			return
		}
		if literal, ok := choice.(*hclsyntax.LiteralValueExpr); ok && literal.Val.RawEquals(cty.True) {
			s.insist(v, func(from *shape) { from.isTrue = true })
		} else if text := s.text(choice); text != "" {
			texts = append(texts, text)
		}
	}
	s.demand(v, oneOf(texts))
}

// requireComparison handles a value, or its length, on the left and a constant on the right.
func (s *scope) requireComparison(e *hclsyntax.BinaryOpExpr) {
	n, isNumber := s.number(e.RHS)
	var low, high *int
	switch {
	case !isNumber && e.Op == hclsyntax.OpEqual:
		s.requireOneOf(s.eval(e.LHS), []hclsyntax.Expression{e.RHS})
		return
	case !isNumber:
		return
	case e.Op == hclsyntax.OpEqual:
		low, high = &n, &n
	case e.Op == hclsyntax.OpGreaterThanOrEqual:
		low = &n
	case e.Op == hclsyntax.OpGreaterThan:
		low = new(n + 1)
	case e.Op == hclsyntax.OpLessThanOrEqual:
		high = &n
	case e.Op == hclsyntax.OpLessThan:
		high = new(n - 1)
	}
	subject := e.LHS
	if call, ok := subject.(*hclsyntax.FunctionCallExpr); ok && call.Name == "length" && len(call.Args) == 1 {
		if subject = call.Args[0]; low != nil {
			s.atLeast(s.eval(subject), *low)
		}
	}
	s.insist(s.eval(subject), func(from *shape) { from.low, from.high = cmp.Or(low, from.low), cmp.Or(high, from.high) })
}
