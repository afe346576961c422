module "workers" {
  source = "./workers"
  count  = 3
}

resource "terraform_data" "balancer" {
  triggers_replace = length(module.workers)
}
