package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func among(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// call knows which functions take or give a collection, and which pass their elements on.
func (s *scope) call(e *hclsyntax.FunctionCallExpr) value {
	name := strings.TrimPrefix(e.Name, "core::")
	args := make([]value, max(len(e.Args), 3))
	var all value
	guarded := s.guarded
	for i, arg := range e.Args {
		s.guarded = guarded || name == "can" || (name == "try" && i < len(e.Args)-1)
		args[i] = s.eval(arg)
		if e.ExpandFinal && i == len(e.Args)-1 {
			args[i] = args[i].element(list)
		}
		all = all.or(args[i])
	}
	s.guarded = guarded
	if parts := strings.Split(name, "::"); len(parts) == 3 && parts[0] == "provider" {
		return s.lookUp(parts[1], standin.Function, parts[2]).called(args[:len(e.Args)], e.ExpandFinal)
	}
	if result, ok := s.takeApart(name, e.Args, args); ok {
		return result
	}
	switch {
	case among(name, "try coalesce sensitive nonsensitive ephemeralasnull"):
		return all.alike()
	case among(name, "tolist sort distinct compact reverse slice"):
		if name == "slice" && len(e.Args) == 3 {
			end, _ := s.number(e.Args[2])
			s.atLeast(args[0], end)
		}
		return value{{kind: list, elem: args[0].element(list), origin: args[0].learners()}}
	case among(name, "concat coalescelist"):
		return collection(list, all.element(list))
	case among(name, "toset setunion setintersection setsubtract"):
		return collection(set, all.element(list))
	case name == "flatten":
		return collection(list, args[0].element(list).each(flattened).each(flattened).each(flattened))
	case name == "chunklist":
		return collection(list, collection(list, args[0].element(list)))
	case name == "setproduct":
		return collection(list, collection(list, all.element(list)))
	case among(name, "element one"):
		if name == "element" {
			s.atLeast(args[0], 1)
		}
		return args[0].element(list)
	case name == "values":
		return collection(list, args[0].element(mapping))
	case name == "keys":
		args[0].use(mapping)
		return collection(list, fixed(str))
	case among(name, "merge tomap"):
		return merged(all)
	case name == "zipmap":
		return collection(mapping, args[1].element(list))
	case name == "lookup" && len(e.Args) == 2:
		if key := tfconfig.String(e.Args[1]); key != "" {
			return s.member(args[0], key)
		}
		return s.index(args[0].use(mapping), e.Args[1])
	case name == "lookup" && len(e.Args) > 1 && tfconfig.String(e.Args[1]) != "":
		return args[0].attribute(tfconfig.String(e.Args[1])).or(args[2])
	case name == "lookup":
		return args[0].element(mapping).or(args[2])
	case name == "join":
		args[1].use(list)
		return fixed(str)
	case name == "length":
		args[0].mark(func(s *shape) { s.measured = true })
		return fixed(number)
	case among(name, "index sum"):
		args[0].use(iterable)
		return fixed(number)
	case among(name, "contains alltrue anytrue"):
		args[0].use(list)
		return fixed(boolean)
	case among(name, "min max abs ceil floor pow tonumber"):
		s.demand(all.use(number), matching(`^[0-9]+$`))
		return fixed(number)
	case name == "range":
		return collection(list, fixed(number))
	case among(name, "can tobool startswith endswith strcontains fileexists issensitive"):
		return fixed(boolean)
	case among(name, "formatlist cidrsubnets"):
		return collection(list, fixed(str))
	case name == "fileset":
		return collection(set, fixed(str))
	case among(name, "lower chomp tostring trimspace"):
		return value{{kind: str, origin: args[0].learners()}}
	case among(name, "format formatdate upper title replace substr indent strrev templatefile templatestring timeadd "+
		"timestamp plantimestamp uuid uuidv5 md5 bcrypt cidrsubnet cidrhost cidrnetmask basename dirname abspath pathexpand"),
		strings.HasSuffix(name, "encode"), strings.HasPrefix(name, "trim"), strings.HasPrefix(name, "sha"),
		strings.HasPrefix(name, "file"), strings.HasPrefix(name, "base64"):
		return fixed(str)
	}
	return fixed(open)
}

// takeApart records what a function asks of a string that it parses. ok says that it also knows the result.
func (s *scope) takeApart(name string, exprs []hclsyntax.Expression, args []value) (result value, ok bool) {
	switch {
	case len(exprs) == 0:
	case among(name, "base64decode textdecodebase64"):
		return value{{kind: str, origin: s.inner(args[0], encoding{form: asBase64})}}, true
	case among(name, "jsondecode yamldecode"):
		return s.inner(args[0], encoding{form: asJSON}).or(fixed(open)), true
	case name == "split":
		pieces := &shape{kind: list, elem: fixed(str)}
		if separator := s.text(exprs[0]); separator != "" {
			pieces.origin = s.inner(args[1], encoding{asPieces, separator})
			pieces.elem[0].origin = pieces.origin.element(list)
		}
		return value{pieces}, true
	case among(name, "regex regexall"):
		pattern := s.text(exprs[0])
		if name == "regex" {
			s.demand(args[1].use(str), matching(pattern))
			return matchOf(pattern), true
		}
		// Only an index into the matches shows that there must be one.
		return value{{kind: list, elem: matchOf(pattern), origin: s.inner(args[1], encoding{asMatches, pattern})}}, true
	case among(name, "cidrsubnet cidrsubnets cidrhost cidrnetmask"):
		bits := 0
		for _, expr := range exprs[1:] {
			if n, _ := s.number(expr); name == "cidrsubnets" || (name == "cidrsubnet" && expr == exprs[1]) {
				bits = max(bits, n)
			}
		}
		s.demand(args[0].use(str), network(bits))
	case among(name, "timeadd timecmp"):
		s.demand(args[0].use(str), timestamp())
	case name == "formatdate":
		s.demand(args[1].use(str), timestamp())
	case name == "parseint":
		s.demand(args[0].use(str), matching(`^[01]+$`))
		return fixed(number), true
	}
	return nil, false
}

// merged returns an object that has the attributes of each of v.
func merged(v value) value {
	sum := &shape{kind: object, fields: map[string]value{}}
	result := value{sum}
	for _, s := range v {
		switch {
		case s.blocks > 0: // a whole resource, which may have any attribute
			result = result.or(value{s})
		case s.kind == object && !s.learns:
			sum.mergedFrom = sum.mergedFrom.or(s.mergedFrom)
			for name, field := range s.fields {
				sum.fields[name] = sum.fields[name].or(field)
			}
		default:
			sum.mergedFrom = sum.mergedFrom.or(value{s}.learners())
			sum.fields[""] = sum.fields[""].or(value{s}.element(mapping))
		}
	}
	return result
}

func flattened(s *shape) value {
	if s.kind == list || s.kind == set || (s.blocks > 0 && s.name != "") ||
		(s.kind == open && !s.indexed && listNameRE().MatchString(snakeCase(s.name))) {
		return value{s}.element(list)
	}
	return value{s}
}

// The attributes of a function's shape are its result and its parameters, which are named by position.
const functionResult = "result"

func parameterName(i int) string { return fmt.Sprint("arg", i+1) }

// called records a call of a provider's function, and returns its result. With expand, the last
// argument stands for any number of them.
func (s *shape) called(args []value, expand bool) value {
	s.blocks++
	for i, arg := range args {
		parameter := s.child(parameterName(i))
		if parameter.given = parameter.given.or(arg); !expand || i < len(args)-1 {
			parameter.sets++
		}
	}
	return value{s.child(functionResult)}
}
