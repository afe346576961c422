package observe

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Class is a set of kinds of error. One error may be of several kinds.
type Class uint64

// The kinds of error. The table in classes says how each is worded.
const (
	AdmitsBug    Class = 1 << iota // it says itself that it is a bug
	Preamble                       // it only says that other errors follow
	FromWrapper                    // it is a CI system's, and only says that Terraform failed
	FromAuthor                     // its words are the configuration's own, such as an error_message
	CommandLine                    // the release does not take the options or the operands
	Dropped                        // the language has dropped or tightened something
	BadSyntax                      // the file does not parse
	Unclosed                       // a block was cut off
	Cycle                          // things depend on each other
	BadReference                   // a reference that can never be right
	Duplicate                      // something is declared twice
	UndeclaredVariable
	UndeclaredLocal
	UndeclaredBlock
	UnknownName // a function, a type or a word that the release or the provider does not have
	NoModule
	NotInstalled
	NoProviderConfiguration
	NoConfiguration
	NoFile
	NoValue
	NoArgument
	NoBlock
	NoAttribute
	Unsupported // an argument or a block that the schema does not have
	ReadOnly
	WrongType
	BreaksSchema    // any other way for a block not to fit its schema
	BadValue        // an operation cannot use a value
	NotYetKnown     // a value is not known until apply
	SensitiveOutput // an output is not marked as sensitive
	ProviderAnswer  // what a provider answered, or state that does not fit it
	OffPlan         // a provider's plan does not fit the configuration, or its result does not fit the plan
	NamesProvider   // its text blames a provider or a schema
	ProgramFailed   // a program that the configuration runs
)

// The groups of kinds.
const (
	// Undeclared errors name something that is not there.
	Undeclared = UndeclaredVariable | UndeclaredLocal | UndeclaredBlock | UnknownName | Unsupported | NoArgument | NoValue
	// Incomplete errors are those that an excerpt gives by itself, for what it leaves out.
	Incomplete = Undeclared | NoModule | NotInstalled | NoConfiguration | NoFile
	// Static errors are those that no value and no schema can bring about.
	Static = UndeclaredVariable | UndeclaredLocal | UndeclaredBlock | Cycle | BadReference | Duplicate | NotInstalled
	// OfSchema errors are those of a block that does not fit its schema.
	OfSchema = Unsupported | ReadOnly | WrongType | NoArgument | NoBlock | BreaksSchema
	// OtherLanguage errors are those of a configuration that was written for an older or a newer release.
	OtherLanguage = Dropped | Unsupported | UnknownName | BadSyntax | CommandLine | SensitiveOutput
)

// A wording is a pattern for the start of an error's summary, or with inText for any part of the error.
type wording struct {
	class   Class
	pattern string
	inText  bool
}

func classes() []wording {
	return []wording{
		{AdmitsBug, `is (always )?a bug in (Terraform|OpenTofu)|panic in function implementation`, true},
		{Preamble, `\w+ encountered problems during initiali[sz]ation|There are some problems with the configuration`, false},
		{FromWrapper, `.*[Ee]xit(ed)? (with )?(code|status) \d+\.?$|Process completed|Terraform exited`, false},
		{FromAuthor, `Invalid value for variable|(Resource|Module output value|Action) (pre|post)condition failed|(Check block|Test) assertion failed`, false},
		{CommandLine, `Too many command line arguments|Failed to parse command-line flags|Invalid (option|flag)|Unexpected argument`, false},
		{Dropped, `Unsupported \w+ Core|Invalid quoted type|Invalid legacy provider|Invalid reference from destroy provisioner|Experiment has concluded|` +
			`Module uses experimental|Unknown experiment|Failed to (query|install|load)|Inconsistent dependency lock|` +
			`Invalid provider (source|local name)|Invalid ignore_changes wildcard`, false},
		{Dropped, `function was deprecated in`, true},
		{BadSyntax, `Invalid (expression|character|block definition|attribute name|single-argument)|Argument or block definition|` +
			`Missing (newline|attribute|item|key)`, false},
		{Unclosed, `Unclosed configuration block`, false},
		{Cycle, `Cycle`, false},
		{BadReference, `Reference to undeclared|Invalid reference|Self-referential|(Missing|Unexpected) resource instance key|` +
			`Variables not allowed|Call to unknown function`, false},
		{Duplicate, `Duplicate (resource|data|output|variable|local|module|provider|required providers)`, false},
		{UndeclaredVariable, `Reference to undeclared input variable|Value for undeclared variable`, false},
		{UndeclaredLocal, `Reference to undeclared local value`, false},
		{UndeclaredBlock, `Reference to undeclared (resource|module)`, false},
		{UnknownName, `Unknown variable|Call to unknown function|Invalid (resource type|data source)`, false},
		{NoModule, `Unreadable module|Failed to (read|download) module|Error accessing remote module|Module not found|Invalid module source|` +
			`Error resolving module|Failed to retrieve available versions for module`, false},
		{NotInstalled, `Module not installed`, false},
		{NoProviderConfiguration, `Provider configuration not present|[Mm]issing provider`, false},
		{NoConfiguration, `No configuration files`, false},
		{NoFile, `Failed to read variables file`, false},
		{NoFile, `no file exists at|[Nn]o such file|could not archive missing|cannot find the (file|path)|[Uu]nable to find remote state`, true},
		{NoValue, `No value for required|Required variable not set`, false},
		{NoArgument, `Missing required argument`, false},
		{NoBlock, `Insufficient .*blocks?$`, false},
		{NoAttribute, `Unsupported attribute`, false},
		{Unsupported, `Unsupported (argument|block type)`, false},
		{ReadOnly, `Invalid [cC]onfiguration for|Value for unconfigurable`, false},
		{WrongType, `Incorrect attribute value type`, false},
		{BreaksSchema, `(Extraneous|Missing) \w+ for|(Duplicate|Too many) .*blocks?$|Invalid use of ephemeral|Invalid (resource type|data source)|` +
			`(Un|In)consistent argument types|Invalid .*identity`, false},
		{BadValue, `Invalid (value|index|for_each|count|operand|template|function argument|dynamic)|Unsupported attribute|Incorrect|Iteration over`, false},
		{NotYetKnown, `until apply|only after apply`, true},
		{SensitiveOutput, `Output refers to sensitive`, false},
		{ProviderAnswer, `Provider (produced|returned)|Failed to (decode|load plugin schemas|serialize)|Resource instance managed by newer|` +
			`(?i:.*decod.* (state|identity))`, false},
		{OffPlan, `Provider produced (invalid plan|inconsistent result)`, false},
		{NamesProvider, `(?i)bug in the provider|\b(schema|state upgrade|(prior|previous|saved|stored) state)\b`, true},
		{ProgramFailed, `.*provisioner error$|External Program|Error running command|failed to execute`, false},
	}
}

// A matcher is a wording, compiled.
type matcher struct {
	wording
	re *regexp.Regexp
}

var matchers = sync.OnceValue(func() (compiled []matcher) {
	for _, w := range classes() {
		pattern := w.pattern
		if !w.inText {
			pattern = "^(?:" + pattern + ")"
		}
		compiled = append(compiled, matcher{w, regexp.MustCompile(pattern)})
	}
	return compiled
})

// Is reports whether a diagnostic is of any of some kinds.
func (d Diagnostic) Is(class Class) bool {
	for _, m := range matchers() {
		if m.class&class != 0 && (m.re.MatchString(d.Summary) || (m.inText && m.re.MatchString(d.Detail))) {
			return true
		}
	}
	return false
}

// Causes returns the errors that say what is wrong, without those that only announce others.
func (o Observation) Causes() []Diagnostic {
	return slices.DeleteFunc(o.Errors(), func(d Diagnostic) bool { return d.Is(Preamble) })
}

// Pattern returns a regular expression for the String of any error of the class.
func (c Class) Pattern() string {
	var patterns []string
	for _, w := range classes() {
		if w.class&c != 0 && w.inText {
			patterns = append(patterns, ".*("+w.pattern+")")
		} else if w.class&c != 0 {
			patterns = append(patterns, w.pattern)
		}
	}
	return "Error: (" + strings.Join(patterns, "|") + ")"
}

// Without returns the class without the kinds that any of some diagnostics is of.
func (c Class) Without(diagnostics []Diagnostic) Class {
	for _, w := range classes() {
		for _, d := range diagnostics {
			if c&w.class != 0 && d.Is(w.class) {
				c &^= w.class
			}
		}
	}
	return c
}
