package standin

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

func (s *server) ValidateActionConfig(ctx context.Context, req *tfprotov6.ValidateActionConfigRequest) (*tfprotov6.ValidateActionConfigResponse, error) {
	return &tfprotov6.ValidateActionConfigResponse{Diagnostics: s.onlyFaults(ctx, s.types[Action][req.ActionType], "validate", req.Config)}, nil
}

func (s *server) PlanAction(ctx context.Context, req *tfprotov6.PlanActionRequest) (*tfprotov6.PlanActionResponse, error) {
	return &tfprotov6.PlanActionResponse{Diagnostics: s.do(s.types[Action][req.ActionType], "plan", request{config: req.Config}, func(o *operation) {
		o.addDefaults()
		s.goesAhead(ctx, o, recording.Plan)
	})}, nil
}

// InvokeAction sends the progress messages first, so that they show while a fault delays the action.
func (s *server) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	return &tfprotov6.InvokeActionServerStream{Events: func(yield func(tfprotov6.InvokeActionEvent) bool) {
		listening := true
		diags := s.do(s.types[Action][req.ActionType], "invoke", request{config: req.Config}, func(o *operation) {
			var messages []string
			if a := s.recall(o, recording.Invoke, "", o.config); a != nil {
				messages = a.Progress
			}
			o.addDefaults()
			for _, message := range slices.Concat(messages, o.progress()) {
				listening = listening && yield(tfprotov6.InvokeActionEvent{Type: tfprotov6.ProgressInvokeActionEventType{Message: message}})
			}
			if s.faults(ctx, o, "invoke") {
				for _, e := range o.effects {
					o.takeEffect(e)
				}
			}
		})
		if listening {
			yield(tfprotov6.InvokeActionEvent{Type: tfprotov6.CompletedInvokeActionEventType{Diagnostics: diags}})
		}
	}}, nil
}

func (o *operation) progress() (messages []string) {
	expr := o.settings[settingProgress]
	if expr == nil {
		return nil
	}
	if list := o.evaluate(expr, o.config, cty.ListValEmpty(cty.String), cty.List(cty.String)); present(list) {
		for _, message := range list.Elements() {
			if present(message) {
				messages = append(messages, message.AsString())
			}
		}
	}
	return messages
}

// takeEffect changes a remote object. An effect whose id is null does nothing.
func (o *operation) takeEffect(e effect) {
	id := o.evaluate(e.id, o.config, cty.NullVal(cty.String), cty.String)
	if !present(id) {
		return
	}
	target := o.on(o.owner.types[Resource][e.typeName], "import")
	o.failed(target.change(id.AsString(), func(values map[string]cty.Value) {
		self := cty.ObjectVal(values)
		for name, expr := range e.values {
			values[name] = o.evaluate(expr, self, self.GetAttr(name), target.typeOf(name))
		}
	}))
}
