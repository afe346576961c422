terraform {
  backend "s3" {
    bucket = "examplecorp-state"
    key    = "billing.tfstate"
    region = "eu-west-1"
  }
}

provider "aws" {
  region = "eu-west-1"
}

variable "billing_database" {
  type      = map(string)
  sensitive = true
}

data "aws_subnet" "billing" {
  tags = { Name = "examplecorp-billing" }
}

module "invoices" {
  source    = "./modules/server"
  name      = "examplecorp-invoices"
  subnet_id = data.aws_subnet.billing.id
  user_data = templatefile("${path.module}/templates/boot.tftpl", var.billing_database)
}

resource "aws_route53_record" "invoices" {
  zone_id = "Z0EXAMPLECORP"
  name    = "invoices.examplecorp.example"
  type    = "A"
  ttl     = 300
  records = [module.invoices.private_ip]
}
