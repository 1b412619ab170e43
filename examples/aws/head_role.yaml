# The rights of the head of cluster.yaml, as a CloudFormation template. It may list instances, and
# start, tag and end those of its own cluster. Ray's default role has all of EC2 and S3.
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: own-cluster
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ec2:DescribeInstances, Resource: "*"}
              - Effect: Allow
                Action: ec2:RunInstances
                Resource: arn:aws:ec2:*:*:instance/*
                Condition: {StringEquals: {aws:RequestTag/ray-cluster-name: depthsep}}
              - Effect: Allow # what a new instance is made from
                Action: ec2:RunInstances
                Resource:
                  - arn:aws:ec2:*::image/*
                  - arn:aws:ec2:*:*:key-pair/*
                  - arn:aws:ec2:*:*:network-interface/*
                  - arn:aws:ec2:*:*:security-group/*
                  - arn:aws:ec2:*:*:spot-instances-request/*
                  - arn:aws:ec2:*:*:subnet/*
                  - arn:aws:ec2:*:*:volume/*
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: arn:aws:ec2:*:*:instance/*
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: arn:aws:ec2:*:*:instance/*
                Condition: {StringEquals: {aws:ResourceTag/ray-cluster-name: depthsep}}
              - Effect: Allow # for an account's first spot instance
                Action: iam:CreateServiceLinkedRole
                Resource: "*"
                Condition: {StringEquals: {iam:AWSServiceName: spot.amazonaws.com}}
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: depthsep-head
      Roles: [{Ref: Role}]
