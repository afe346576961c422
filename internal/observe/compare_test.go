package observe

import (
	"strings"
	"testing"
)

// stateWith returns a run whose one step leaves a state with one output.
func stateWith(value Value) Run {
	state := &Document{Objects: map[string]Object{"output.a": {Value: value}}}
	return Run{Steps: []Step{{Line: 1, Observation: Observation{Files: map[string]Write{"terraform.tfstate": {Now: &File{Document: state}}}}}}}
}

func TestARandomPartOfJSONHidesNoOther(t *testing.T) {
	first := stateWith(`{"id":"one-owl","n":0}`)
	c := Comparer{Noise: NewNoise()}
	c.Noise.Learn(c.Compare(first, stateWith(`{"id":"shy-cat","n":0}`)))
	if got := c.Compare(first, stateWith(`{"id":"big-elk","n":0}`)); len(got) != 0 {
		t.Errorf("another draw differs: %v", got)
	}
	if got := c.Compare(first, stateWith(`{"id":"big-elk","n":3}`)); len(got) != 1 {
		t.Errorf("another number gives %v", got)
	}
}

func TestASecretThatLostItsMarkIsNotListed(t *testing.T) {
	c := Comparer{Secrets: map[string]string{"hunter2": "var.password"}}
	got := c.Compare(stateWith("x"), stateWith([]Value{"user:hunter2"}))
	if len(got) != 1 || strings.Contains(got[0].String(), "hunter2") {
		t.Errorf("got %v", got)
	}
}
