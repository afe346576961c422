package recording_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/testenv/mutate"
)

const sample = `tfrepro recording 1

provider acme/cloud

plan resource cloud_box
  step 2
  for "cloud.west"
  instance "cloud_box.a[0]"
  prior {"id":"a","size":1,"tags":{"$$unknown":"x"}}
  config {"any":{"$type":["list","bool"],"$value":[true]},"rule":[{"port":1},{"port":{"$unknown":true}}]}
  changes {"id":{"$unknown":true},"size":null}
  replace [["rule",0,"port"],["tags",["a b"]]]
  legacy true
  diagnostic {"warning":true,"summary":"a <b>","path":["size"]}

import resource cloud_box
  id "a"
  found {"name":"cloud_box","object":{"id":"a"}}
  progress "half"
  crash "panic: no\n"
`

func boxType() cty.Type {
	return cty.Object(map[string]cty.Type{
		"id": cty.String, "size": cty.Number, "tags": cty.Map(cty.String), "any": cty.DynamicPseudoType,
		"rule": cty.Set(cty.Object(map[string]cty.Type{"port": cty.Number})), "pair": cty.Tuple([]cty.Type{cty.Bool, cty.List(cty.DynamicPseudoType)}),
	})
}

func TestTextIsReadAndWrittenAlike(t *testing.T) {
	r, err := recording.Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	if got := string(r.Format()); got != sample {
		t.Errorf("written as\n%s", got)
	}
	a := r[0].Answers[0]
	planned, err := a.Returned().Decode(boxType())
	if err != nil || planned.GetAttr("id").IsKnown() || !planned.GetAttr("size").IsNull() || !planned.GetAttr("tags").HasIndex(cty.StringVal("$unknown")).True() {
		t.Errorf("the result is %#v, %v", planned, err)
	}
	for _, v := range []recording.Value{a.Prior, a.Config} {
		if decoded, err := v.Decode(boxType()); err != nil || recording.Encode(decoded, boxType()) != v {
			t.Errorf("%s comes back as %#v, %v", v, decoded, err)
		}
	}
}

func TestMistakesHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "line 1: a recording starts with",
		"tfrepro recording 2\n":                 "line 1: the recording has format \"2\"",
		"tfrepro recording 1\nread data a\n":    "line 2: an answer must follow",
		"tfrepro recording 1\n  step 1\n":       "line 2: a field must follow",
		sample + "  prior {\n":                  "line 21: prior: it is not JSON",
		sample + "  prioor {}\n":                "line 21: \"prioor\" is not a field",
		sample + "  diagnostic {\"title\":1}":   "line 21: diagnostic: json: unknown field",
		sample + "destroy resource cloud_box\n": "line 21: \"destroy resource cloud_box\" is neither",
	} {
		if _, err := recording.Parse([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	mutate.Seed(f, 3000, sample, strings.ReplaceAll(sample, `"size":1`, `"size":1e999999999,"pair":[true,[{"$type":"bool","$value":true},{"$type":"number","$value":1}]]`))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := recording.Parse([]byte(text))
		if err != nil {
			if mistake, ok := errors.AsType[*recording.Error](err); !ok || mistake.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("the error has no line of the text: %v", err)
			}
			return
		}
		if again, err := recording.Parse(r.Format()); err != nil || string(again.Format()) != string(r.Format()) {
			t.Fatalf("what is written does not come back: %v", err)
		}
		for _, p := range r {
			for _, a := range p.Answers {
				for _, v := range []recording.Value{a.Prior, a.Config, a.Returned()} {
					decoded, err := v.Decode(boxType())
					if err != nil {
						continue
					}
					encoded := recording.Encode(decoded, boxType())
					if again, err := encoded.Decode(boxType()); err != nil || recording.Encode(again, boxType()) != encoded {
						t.Fatalf("%s does not come back: %v", encoded, err)
					}
				}
			}
		}
	})
}
