package script

// Split divides the expanded arguments of the program's line at index i as a run does. The key of an
// option that takes a value ends in "=", and one without a value maps to "true".
func (p *Program) Split(i int, words []string) (options map[string]string, args []string, err error) {
	return p.commands[i].split(words)
}

// PathKeys returns the keys and indexes in a PATH such as rule[0].name.
func PathKeys(path string) ([]string, error) { return parsePath(path) }
