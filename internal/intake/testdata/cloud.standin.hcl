# guessed: types and values
provider "datadog" {
  resource "datadog_monitor" {
    muted = bool
  }
}

# guessed: types and values
provider "aws" {
  arguments {
    region = string

    list "default_tags" {
      tags = map(string)
    }
  }

  data "aws_availability_zones" {
    names = { type = list(string), computed = true }
  }

  data "aws_caller_identity" {
    account_id = { computed = true }
  }

  data "aws_iam_policy_document" {
    json = { computed = true }

    list "statement" {
      actions = list(string)

      list "principals" {
        identifiers = list(string)
        type        = string
      }
    }
  }

  data "aws_subnet" {
    cidr_block = { computed = true }
    id         = { optional = true, computed = true }
  }

  data "aws_subnets" {
    ids = { type = list(string), computed = true }

    list "filter" {
      name   = string
      values = list(string)
    }
  }

  resource "aws_acm_certificate" {
    domain_name               = string
    domain_validation_options = { type = list(object({ resource_record_name = string, resource_record_value = string })), computed = true }
  }

  resource "aws_eip" {
    address   = string
    public_ip = { computed = true }
  }

  resource "aws_iam_role" {
    arn                  = { computed = true }
    assume_role_policy   = string
    description          = string
    max_session_duration = { type = number, computed = true }
    tags                 = map(string)
  }

  resource "aws_instance" {
    availability_zone = string
    cpu_core_count    = { type = number, computed = true }
    monitoring        = { type = bool, computed = true }
    private_ip        = { computed = true }
    settings          = any
    user_data         = string

    list "root_block_device" {
      labels      = any
      volume_id   = { computed = true }
      volume_size = number
    }
  }

  resource "aws_rds_cluster" {
    cidrs    = list(string)
    identity = { type = list(object({ oidc = list(object({ issuer = string })) })), computed = true }
    port     = { type = number, computed = true }
    role     = string
  }

  resource "aws_route53_record" {
    name    = string
    records = list(string)
  }

  resource "aws_security_group" {
    tags_all = {
      type     = map(string)
      computed = true
      value = {
        Owner = "Owner-69836447"
      }
    }

    list "ingress" {
      cidr_blocks = list(string)
      from_port   = number
    }
  }
}
