package standin

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// Made-up names and addresses are in ranges that are reserved, so that none leads to a real machine.
const (
	madeUpDomain       = "standin.invalid"
	madeUpAccount      = "123456789012"
	madeUpSubscription = "00000000-0000-4000-8000-000000000001"
)

// azapiResource stands for any type of Azure's. Its arguments type and parent_id say which.
const azapiResource = "azapi_resource"

// A maker makes up the values of one object.
type maker struct {
	typeName string
	// config and provider are the object's and the provider's arguments. A made-up value takes its
	// region, project and resource group from them.
	config, provider cty.Value
}

// A place is where in an object a value is made up.
type place struct {
	// name is the attribute's, and parent that of the attribute or block around it, or "".
	parent, name string
	// position counts the elements of a collection.
	position int
	// seed decides the value. The same seed gives the same value in every run.
	seed string
}

// A Spot names an attribute, at any depth of a type.
type Spot struct {
	// Parent is the attribute or the block around the one called Name, or "".
	Type, Parent, Name string
	// Position counts the elements of a collection.
	Position int
}

// Inside returns the spot of an attribute of the object at s.
func (s Spot) Inside(name string) Spot { return Spot{Type: s.Type, Parent: s.Name, Name: name} }

// MadeUp returns a value like those that the stand-in makes up at a spot.
func MadeUp(ty cty.Type, at Spot) cty.Value {
	return maker{typeName: at.Type, config: null(), provider: null()}.value(ty, place{at.Parent, at.Name, at.Position, fmt.Sprint(at)})
}

// HasShape reports whether the name at a spot implies a shape for its strings, as region and arn do.
func (s Spot) HasShape() bool {
	text := MadeUp(cty.String, s).AsString()
	return !strings.HasPrefix(text, s.Name+"-") || strings.HasSuffix(text, madeUpDomain)
}

// FollowsArguments reports whether the value at a spot takes its shape from each object's arguments,
// so that what MadeUp returns says nothing about it.
func (s Spot) FollowsArguments() bool {
	return s.Type == azapiResource && s.Parent == "" && s.Name == "id"
}

// value makes up a value of type ty.
func (m maker) value(ty cty.Type, at place) cty.Value {
	hash := fsx.Hash(at.seed, at.name)
	element := func(ty cty.Type, i int) cty.Value {
		return m.value(ty, place{at.parent, at.name, i, fmt.Sprint(at.seed, i)})
	}
	switch {
	case ty == cty.Bool:
		return cty.False
	case ty == cty.Number:
		return cty.NumberIntVal(1 + numberFrom(hash)%9)
	case ty.IsObjectType():
		values := map[string]cty.Value{}
		for name, innerType := range ty.AttributeTypes() {
			values[name] = m.value(innerType, place{parent: at.name, name: name, seed: hash})
		}
		return cty.ObjectVal(values)
	case ty.IsTupleType():
		var values []cty.Value
		for i, innerType := range ty.TupleElementTypes() {
			values = append(values, element(innerType, i))
		}
		return cty.TupleVal(values)
	case ty.IsMapType():
		return cty.MapVal(map[string]cty.Value{"key": element(ty.ElementType(), 0)})
	case ty.IsCollectionType():
		values := []cty.Value{element(ty.ElementType(), 0)}
		if ty.ElementType().IsPrimitiveType() {
			values = append(values, element(ty.ElementType(), 1), element(ty.ElementType(), 2))
		}
		if ty.IsSetType() {
			return cty.SetVal(values)
		}
		return cty.ListVal(values)
	}
	return cty.StringVal(m.text(at, hash))
}

func numberFrom(hash string) int64 {
	number, _ := strconv.ParseInt(hash[:4], 16, 64)
	return number
}

// A phrase is a name such as private_dns_names, split into words, with the last in the singular.
type phrase []string

func phraseOf(name string) phrase {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' })
	if len(words) == 0 {
		return phrase{""}
	}
	switch last := &words[len(words)-1]; {
	case strings.HasSuffix(*last, "sses"), strings.HasSuffix(*last, "xes"):
		*last = strings.TrimSuffix(*last, "es")
	case strings.HasSuffix(*last, "ies"):
		*last = strings.TrimSuffix(*last, "ies") + "y"
	case !strings.HasSuffix(*last, "ss") && *last != "dns":
		*last = strings.TrimSuffix(*last, "s")
	}
	return words
}

// endsIn reports whether the last words are one of endings, each of which has underscores between its words.
func (p phrase) endsIn(endings ...string) bool {
	joined := "_" + strings.Join(p, "_")
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(joined, "_"+ending) })
}

func (p phrase) has(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(p, word) })
}

// text makes up a string in the shape that its name implies, since configurations hand such strings
// to functions and validations that take them apart.
func (m maker) text(at place, hash string) string {
	name, kind := phraseOf(m.meaning(at)), phraseOf(m.typeName)
	plain, number := at.name+"-"+hash[:8], numberFrom(hash)
	host := strings.Trim(strings.ToLower(strings.ReplaceAll(plain, "_", "-")), "-") + "." + madeUpDomain
	switch {
	case name.endsIn("arn"):
		return m.arn(name, plain)
	case name.endsIn("tenant_id", "client_id", "principal_id", "object_id", "application_id") && m.isAzure(), name.endsIn("uuid", "guid"):
		return fmt.Sprintf("%s-%s-4%s-8%s-%s", hash[:8], hash[8:12], hash[12:15], hash[15:18], hash[18:30])
	case name.endsIn("subscription_id") && m.isAzure():
		return madeUpSubscription
	case name.endsIn("id") && m.isAzure():
		return m.azureID(name, plain)
	case name.endsIn("account_id", "owner_id") && kind[0] == "aws":
		return madeUpAccount
	case name.endsIn("partition") && kind[0] == "aws":
		return "aws"

	case name.has("ipv6") && (strings.Contains(at.name, "cidr") || name.endsIn("prefix")):
		return fmt.Sprintf("2001:db8:%x::/56", 1+number%0xffff)
	case strings.Contains(at.name, "cidr"), name.endsIn("address_prefix", "address_space", "ip_range"):
		return fmt.Sprintf("10.%d.0.0/16", number%256)
	case name.endsIn("ipv6", "ipv6_address"):
		return fmt.Sprintf("2001:db8::%x", 1+number%0xffff)
	case name.endsIn("ip", "ipv4", "ip_address", "ipv4_address"):
		// There are three networks for documentation, so the three elements of a list differ.
		return fmt.Sprintf("%s.%d", []string{"192.0.2", "198.51.100", "203.0.113"}[at.position%3], 1+number%254)

	case name.has("base64", "b64"), name.endsIn("ca_certificate", "client_certificate", "client_key", "certificate_authority_data"):
		return base64.StdEncoding.EncodeToString([]byte(plain))
	case name.endsIn("policy", "policy_document", "policy_json"):
		return fmt.Sprintf(`{"Id":%q,"Statement":[{"Action":"standin:Read","Effect":"Allow","Resource":"*"}],"Version":"2012-10-17"}`, hash[:8])
	case strings.HasSuffix(at.name, "json"), name.endsIn("document"):
		return fmt.Sprintf(`{"id":%q}`, hash[:8])

	case name.endsIn("self_link"):
		return fmt.Sprintf("https://api.%s/compute/v1/projects/%s/regions/%s/%ss/%s",
			madeUpDomain, m.argument("project", "standin"), m.region(), kind[len(kind)-1], strings.ReplaceAll(plain, "_", "-"))
	case name.endsIn("endpoint") && kind.has("db", "rds", "docdb", "neptune", "redshift", "elasticache", "container"):
		return host // these services give a host where most give a URL
	case name.endsIn("url", "uri", "endpoint", "issuer"):
		return "https://" + host + "/" + hash[8:16]
	case name.endsIn("email", "email_address"):
		return strings.Replace(host, ".", "@", 1)
	case name.endsIn("dns_suffix"):
		return madeUpDomain
	case name.endsIn("host", "hostname", "host_name", "fqdn", "dns", "dns_name", "domain", "domain_name", "server", "address"):
		return host

	case name.endsIn("zone") && !name.has("time", "dns", "hosted", "managed"):
		return m.zone(at.position)
	case name.endsIn("region", "location") && at.position == 0:
		return m.region()
	case name.endsIn("region", "location"):
		return m.regions()[at.position%3]
	}
	return plain
}

// resourceID returns the id of a resource. Unlike some that text returns, it differs for each hash.
func (m maker) resourceID(hash string) string {
	id := "id-" + hash[:8]
	if m.isAzure() {
		return m.azureID(phrase{"id"}, id)
	}
	return id
}

// meaning returns a name that says what an attribute is, where its own is too general.
func (m maker) meaning(at place) string {
	around := phraseOf(cmp.Or(at.parent, m.typeName))
	switch own := phraseOf(at.name); {
	case at.name == "data" && around.has("authority", "certificate"):
		return "certificate_authority_data"
	case own.endsIn("json") && around.has("policy"):
		return "policy"
	case at.name == "address" && around.endsIn("address", "ip"):
		return "ip"
	case len(own) == 1 && own.endsIn("name") && around.endsIn("availability_zone", "compute_zone"):
		return "zone"
	case len(own) == 1 && own.endsIn("name") && around.endsIn("aws_region", "compute_region"):
		return "region"
	case at.name == "id" && at.parent == "":
		// Configurations read these three data sources by their id.
		return cmp.Or(map[string]string{"aws_region": "region", "aws_partition": "partition", "aws_caller_identity": "account_id"}[m.typeName], "id")
	}
	return at.name
}

func (m maker) cloud() string { return phraseOf(m.typeName)[0] }

func (m maker) isAzure() bool { return m.cloud() == "azurerm" || m.cloud() == "azapi" }

// argument returns what the object, or else its provider, gives an argument.
func (m maker) argument(name, otherwise string) string {
	return cmp.Or(stringField(m.config, name), stringField(m.provider, name), otherwise)
}

func (m maker) regions() []string {
	switch {
	case m.isAzure():
		return []string{"westeurope", "northeurope", "eastus"}
	case m.cloud() == "google":
		return []string{"us-central1", "us-east1", "europe-west1"}
	}
	return []string{"us-east-1", "us-west-2", "eu-west-1"}
}

func (m maker) region() string { return m.argument("region", m.argument("location", m.regions()[0])) }

func (m maker) zone(position int) string {
	switch letter := string(rune('a' + position%26)); {
	case m.isAzure():
		return strconv.Itoa(1 + position)
	case m.cloud() == "google":
		return m.region() + "-" + letter
	default:
		return m.region() + letter
	}
}

// subject returns the last word of what a name such as role_arn or subnet_id points to. A bare arn or
// id points to the object itself.
func (m maker) subject(name phrase) string {
	if len(name) > 1 {
		return name[len(name)-2]
	}
	kind := phraseOf(m.typeName)
	return kind[len(kind)-1]
}

func (m maker) arn(name phrase, unique string) string {
	service, region, subject := "standin", m.region(), m.subject(name)
	if kind := phraseOf(m.typeName); len(kind) > 1 {
		service = kind[1]
	}
	if service == "iam" || subject == "role" {
		service, region = "iam", ""
	}
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s/%s", service, region, madeUpAccount, subject, unique)
}

func (m maker) azureID(name phrase, unique string) string {
	groups := "/subscriptions/" + madeUpSubscription + "/resourceGroups/"
	if kind, _, _ := strings.Cut(stringField(m.config, "type"), "@"); m.typeName == azapiResource && len(name) == 1 && kind != "" {
		parent, path := cmp.Or(stringField(m.config, "parent_id"), groups+"standin"), strings.Split(kind, "/")
		switch {
		case strings.EqualFold(kind, "Microsoft.Resources/resourceGroups"):
			return groups + unique
		case len(path) > 2: // a child, such as Microsoft.Network/virtualNetworks/subnets
			return parent + "/" + path[len(path)-1] + "/" + unique
		}
		return parent + "/providers/" + kind + "/" + unique
	}
	if name.endsIn("resource_group_id") || (len(name) == 1 && phraseOf(m.typeName).endsIn("resource_group")) {
		return groups + unique
	}
	providers := groups + m.argument("resource_group_name", "standin") + "/providers/"
	if subject := m.subject(name); subject != "subnet" {
		return providers + "Microsoft.Standin/" + subject + "s/" + unique
	}
	return providers + "Microsoft.Network/virtualNetworks/" + m.argument("virtual_network_name", "standin") + "/subnets/" + unique
}
