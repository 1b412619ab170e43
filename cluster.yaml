# A Ray cluster on AWS for depthsep. docs/cluster.md has the steps.
cluster_name: depthsep
max_workers: 20
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false
  # Ray's default security group admits SSH and traffic between the nodes. No Ray port is opened.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 4} # of 8: the rest are for the driver and Ray itself
    node_config:
      InstanceType: m7a.2xlarge
      # Ray picks its default image for the region. To use another, add ImageId to each node type.
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3}
  cpu:
    min_workers: 0
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: c7a.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 0 # raise this to use --device cuda
    resources: {}
    node_config:
      InstanceType: g5.xlarge
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

# Paths are relative to the checkout, so run `ray up` from there.
file_mounts:
  ~/depthsep: .
  ~/.ray/auth_token: ~/.ray/auth_token
rsync_exclude: [.git, .venv, results]
rsync_filter: [.gitignore]

# These replace Ray's defaults, which would install a nightly build.
setup_commands:
  - command -v python3.11 || test -x ~/python/bin/python3.11 || conda create -y -p ~/python -c conda-forge --override-channels python=3.11
  - test -x ~/venv/bin/pip || PATH="$PATH:$HOME/python/bin" python3.11 -m venv ~/venv
  - cd ~/depthsep && ~/venv/bin/pip install -q -c constraints.txt '.[cluster]' boto3
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ~/venv/bin/ray stop
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ~/venv/bin/ray start --head --port=6379
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ~/venv/bin/ray stop
  - ulimit -n 65536; RAY_AUTH_MODE=token ~/venv/bin/ray start --address=$RAY_HEAD_IP:6379
