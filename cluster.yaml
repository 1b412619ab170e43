# A Ray cluster on AWS for depthsep. docs/how-to/cluster.md has the steps.
# `ray down` deletes the results with the head: use the teardown of that page, which saves them.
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
      # From examples/aws/head_role.yaml. Without it, Ray gives the head all of EC2 and S3.
      IamInstanceProfile: {Name: depthsep-head}
      # Put your region's Ubuntu 24.04 image here. Ray's default image is too old for torch.
      ImageId: &image ami-REPLACE-ME
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3}
  cpu:
    min_workers: 0
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: c7a.4xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 0 # raise this to use --device cuda
    resources: {}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image # use an Ubuntu 24.04 image that has NVIDIA's driver, 580 or newer
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

# Paths are relative to the checkout, so run `ray up` from there.
file_mounts:
  ~/depthsep: .
  ~/.ray/auth_token: ~/.ray/auth_token
cluster_synced_files: []
rsync_exclude: [.git, .venv, results]
rsync_filter: [.gitignore]

# These replace Ray's defaults, which would install a nightly build.
setup_commands:
  - python3 -c 'import ensurepip' || (cloud-init status --wait; sudo apt-get update && sudo apt-get install -y python3-venv)
  # On a GPU, torch may compile a kernel with Triton, which needs these two.
  - '! nvidia-smi || (cloud-init status --wait; sudo apt-get update && sudo apt-get install -y gcc python3-dev)'
  - test -x ~/venv/bin/pip || python3 -m venv ~/venv
  # A node without a GPU takes torch's CPU build, and is spared gigabytes of CUDA.
  - nvidia-smi || ~/venv/bin/pip install -c ~/depthsep/constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
  - cd ~/depthsep && ~/venv/bin/pip install -c constraints.txt '.[cluster]' boto3
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

# At Ray's default niceness of 15, any busy process would starve the workers.
head_start_ray_commands:
  - ~/venv/bin/ray stop
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token RAY_worker_niceness=0 ~/venv/bin/ray start --head
    --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ~/venv/bin/ray stop
  - ulimit -n 65536; RAY_AUTH_MODE=token RAY_worker_niceness=0 ~/venv/bin/ray start --address=$RAY_HEAD_IP:6379
