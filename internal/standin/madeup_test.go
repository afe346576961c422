package standin

import (
	"regexp"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestMadeUpShapes(t *testing.T) {
	const (
		host  = `[a-z0-9-]+\.standin\.invalid`
		azure = `/subscriptions/[0-9a-f-]{36}/resourceGroups/`
	)
	for address, want := range map[string]string{
		"aws_sqs_queue.arn":                         `arn:aws:sqs:us-east-1:\d{12}:queue/arn-\w{8}`,
		"aws_lambda_function.role_arn":              `arn:aws:iam::\d{12}:role/role_arn-\w{8}`,
		"aws_lb.target_group_arns":                  `arn:aws:lb:us-east-1:\d{12}:group/\S+`,
		"aws_caller_identity.account_id":            `\d{12}`,
		"aws_region.id":                             `us-east-1`,
		"aws_region.name":                           `us-east-1`,
		"aws_partition.dns_suffix":                  `standin\.invalid`,
		"aws_subnet.availability_zone":              `us-east-1a`,
		"aws_route53_zone.zone_id":                  `zone_id-\w{8}`,
		"aws_route53_zone.name_servers":             host,
		"aws_instance.public_dns":                   host,
		"aws_instance.private_ip":                   `192\.0\.2\.\d+`,
		"aws_instance.ipv6_addresses":               `2001:db8::\w+`,
		"aws_instance.user_data_base64":             `[A-Za-z0-9+/]+=*`,
		"aws_vpc.cidr_block":                        `10\.\d+\.0\.0/16`,
		"aws_vpc.id":                                `id-\w{8}`,
		"aws_db_instance.endpoint":                  host,
		"aws_db_instance.address":                   host,
		"aws_eks_cluster.endpoint":                  `https://` + host + `/\w+`,
		"aws_iam_policy_document.json":              `\{.*"Statement":\[.*\}`,
		"azurerm_resource_group.id":                 azure + `id-\w{8}`,
		"azurerm_firewall.id":                       azure + `standin/providers/[\w.]+/firewalls/id-\w{8}`,
		"azurerm_firewall.subnet_id":                azure + `standin/providers/Microsoft.Network/virtualNetworks/\w+/subnets/\S+`,
		"azurerm_client_config.tenant_id":           `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		"azurerm_subnet.address_prefixes":           `10\.\d+\.0\.0/16`,
		"azurerm_resource_group.location":           `westeurope`,
		"google_compute_address.address":            `192\.0\.2\.\d+`,
		"google_compute_zones.names":                `us-central1-a`,
		"google_compute_subnetwork.self_link":       `https://` + host + `/compute/v1/projects/\w+/regions/us-central1/subnetworks/\S+`,
		"google_service_account.email":              `email-\w{8}@standin\.invalid`,
		"google_sql_database_instance.time_zone":    `time_zone-\w{8}`,
		"google_storage_bucket.lifecycle_rule_name": `lifecycle_rule_name-\w{8}`,
	} {
		typeName, name, _ := strings.Cut(address, ".")
		got := maker{typeName: typeName}.value(cty.String, place{name: name, seed: "seed"}).AsString()
		if !regexp.MustCompile(`^` + want + `$`).MatchString(got) {
			t.Errorf("%s is %s, want %s", address, got, want)
		}
	}
}

// A set drops equal elements, and configurations count on three.
func TestMadeUpElementsDiffer(t *testing.T) {
	for _, name := range []string{"availability_zones", "regions", "public_ips", "arns", "urls"} {
		if got := (maker{typeName: "aws_thing"}).value(cty.Set(cty.String), place{name: name}); got.LengthInt() != 3 {
			t.Errorf("%s is %#v", name, got)
		}
	}
}
