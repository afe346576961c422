// Package wire reads the calls that a proxy has seen, in protocol 5 or 6.
//
// The library that serves stand-ins registers the messages of both protocols, and keeps their Go types to itself. So a
// message is decoded by its descriptor, and read from its JSON form, in which the two protocols have the same names.
package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/standin"
)

// topicOf returns what a method asks, without the type. ok is false for one that a stand-in needs no recording for.
func topicOf(method string) (op recording.Operation, kind standin.Kind, ok bool) {
	switch path.Base(method) {
	case "ValidateProviderConfig", "PrepareProviderConfig":
		return recording.Validate, standin.ItsOwn, true
	case "ConfigureProvider", "Configure":
		return recording.Configure, standin.ItsOwn, true
	case "ValidateResourceConfig", "ValidateResourceTypeConfig":
		return recording.Validate, standin.Resource, true
	case "UpgradeResourceState":
		return recording.Upgrade, standin.Resource, true
	case "MoveResourceState":
		return recording.Move, standin.Resource, true
	case "ReadResource":
		return recording.Read, standin.Resource, true
	case "PlanResourceChange":
		return recording.Plan, standin.Resource, true
	case "ApplyResourceChange":
		return recording.Update, standin.Resource, true
	case "ImportResourceState":
		return recording.Import, standin.Resource, true
	case "ValidateDataResourceConfig", "ValidateDataSourceConfig":
		return recording.Validate, standin.DataSource, true
	case "ReadDataSource":
		return recording.Read, standin.DataSource, true
	case "ValidateEphemeralResourceConfig":
		return recording.Validate, standin.Ephemeral, true
	case "OpenEphemeralResource":
		return recording.Read, standin.Ephemeral, true
	case "RenewEphemeralResource":
		return recording.Renew, standin.Ephemeral, true
	case "CloseEphemeralResource":
		return recording.Close, standin.Ephemeral, true
	case "CallFunction":
		return recording.Call, standin.Function, true
	case "ValidateActionConfig":
		return recording.Validate, standin.Action, true
	case "PlanAction":
		return recording.Plan, standin.Action, true
	case "InvokeAction":
		return recording.Invoke, standin.Action, true
	case "ValidateListResourceConfig":
		return recording.Validate, standin.ListResource, true
	case "ListResource":
		return recording.List, standin.ListResource, true
	}
	return "", "", false
}

type value = *tfprotov6.DynamicValue

type identity struct {
	Data value `json:"identity_data"`
}

type rawState struct{ JSON []byte }

// A request has the fields of all requests.
type request struct {
	Type         string   `json:"type_name"`
	TargetType   string   `json:"target_type_name"`
	SourceType   string   `json:"source_type_name"`
	ActionType   string   `json:"action_type"`
	Name         string   `json:"name"`
	ID           string   `json:"id"`
	Version      int64    `json:"version,string"`
	RawState     rawState `json:"raw_state"`
	SourceState  rawState `json:"source_state"`
	Config       value    `json:"config"`
	PriorState   value    `json:"prior_state"`
	CurrentState value    `json:"current_state"`
	PlannedState value    `json:"planned_state"`
	Identity     identity `json:"identity"`
	Arguments    []value  `json:"arguments"`
}

// A response has the fields of all responses, and of the events of a stream.
type response struct {
	Diagnostics     []diagnostic    `json:"diagnostics"`
	OfEvent         []diagnostic    `json:"diagnostic"`
	UpgradedState   value           `json:"upgraded_state"`
	TargetState     value           `json:"target_state"`
	NewState        value           `json:"new_state"`
	PlannedState    value           `json:"planned_state"`
	State           value           `json:"state"`
	Result          value           `json:"result"`
	NewIdentity     identity        `json:"new_identity"`
	PlannedIdentity identity        `json:"planned_identity"`
	RequiresReplace []attributePath `json:"requires_replace"`
	Legacy          bool            `json:"legacy_type_system"`
	Imported        []struct {
		Type     string   `json:"type_name"`
		State    value    `json:"state"`
		Identity identity `json:"identity"`
	} `json:"imported_resources"`
	Error       *struct{ Text string }    `json:"error"`
	Progress    *struct{ Message string } `json:"progress"`
	Completed   *response                 `json:"completed"`
	Identity    identity                  `json:"identity"`
	DisplayName string                    `json:"display_name"`
	Object      value                     `json:"resource_object"`
}

type diagnostic struct {
	Severity, Summary, Detail string
	Attribute                 attributePath
}

type attributePath struct {
	Steps []struct {
		Name  string  `json:"attribute_name"`
		Key   *string `json:"element_key_string"`
		Index *int64  `json:"element_key_int,string"`
	}
}

func (p attributePath) path() (path recording.Path) {
	for _, step := range p.Steps {
		path = append(path, recording.Step(step))
	}
	return path
}

// decode reads a request or a response of a method. edit, unless it is nil, may cut it down first.
func decode[T any](method string, isRequest bool, data []byte, edit func(protoreflect.Message)) (into T, err error) {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")))
	descriptor, ok := found.(protoreflect.MethodDescriptor)
	if !ok {
		return into, fmt.Errorf("%s is not in a protocol that tfrepro knows: %w", method, err)
	}
	name := descriptor.Output().FullName()
	if isRequest {
		name = descriptor.Input().FullName()
	}
	messageType, err := protoregistry.GlobalTypes.FindMessageByName(name)
	if err != nil {
		return into, err
	}
	m := messageType.New()
	if err := proto.Unmarshal(data, m.Interface()); err != nil {
		return into, fmt.Errorf("%s: %w", name, err)
	}
	if edit != nil {
		edit(m)
	}
	if data, err = (protojson.MarshalOptions{UseProtoNames: true}).Marshal(m.Interface()); err == nil {
		err = json.Unmarshal(data, &into)
	}
	return into, err
}

// Read returns a call as an exchange. ok is false if there is nothing to record of it. crash is what the provider printed
// if it crashed.
func Read(call tap.Call, crash string) (x standin.Exchange, ok bool, err error) {
	op, kind, ok := topicOf(call.Method)
	if !ok {
		return x, false, nil
	}
	req, err := decode[request](call.Method, true, call.Request, nil)
	if err != nil {
		return x, false, err
	}
	x = standin.Exchange{
		SentPrior: cmp.Or(req.PriorState, req.CurrentState), SentProposed: req.PlannedState, SentConfig: cmp.Or(req.Config, req.Identity.Data),
		State: slices.Concat(req.RawState.JSON, req.SourceState.JSON), Version: req.Version, Arguments: req.Arguments,
	}
	x.Topic = recording.Topic{Operation: op, Kind: string(kind), Type: cmp.Or(req.Type, req.TargetType, req.ActionType, req.Name)}
	if x.ID = cmp.Or(req.ID, req.SourceType); call.Crashed {
		x.Crash = crash
	}
	for _, data := range call.Responses {
		resp, err := decode[response](call.Method, false, data, nil)
		if err != nil {
			return x, false, err
		}
		resp.addTo(&x)
	}
	if call.Failure != "" {
		x.Diagnostics = append(x.Diagnostics, recording.Diagnostic{Summary: "Plugin error", Detail: "The plugin returned an unexpected error: " + call.Failure})
	}
	return x, true, nil
}

func (r *response) addTo(x *standin.Exchange) {
	x.SentResult = cmp.Or(r.UpgradedState, r.TargetState, r.NewState, r.PlannedState, r.State, r.Result)
	x.SentIdentity, x.Legacy = cmp.Or(r.NewIdentity.Data, r.PlannedIdentity.Data), r.Legacy
	for _, d := range slices.Concat(r.Diagnostics, r.OfEvent, cmp.Or(r.Completed, &response{}).Diagnostics) {
		x.Diagnostics = append(x.Diagnostics, recording.Diagnostic{Warning: d.Severity == "WARNING", Summary: d.Summary, Detail: d.Detail, Path: d.Attribute.path()})
	}
	for _, p := range r.RequiresReplace {
		x.Replace = append(x.Replace, p.path())
	}
	slices.SortFunc(x.Replace, func(a, b recording.Path) int { return strings.Compare(a.String(), b.String()) })
	for _, imported := range r.Imported {
		x.Objects = append(x.Objects, standin.SentObject{Name: imported.Type, Object: imported.State, Identity: imported.Identity.Data})
	}
	if r.Identity.Data != nil {
		x.Objects = append(x.Objects, standin.SentObject{Name: r.DisplayName, Object: r.Object, Identity: r.Identity.Data})
	}
	if r.Error != nil {
		x.Diagnostics = append(x.Diagnostics, recording.Diagnostic{Summary: r.Error.Text})
	}
	if r.Progress != nil {
		x.Progress = append(x.Progress, r.Progress.Message)
	}
}
