# PIPELINE DEFINITION
# Name: aerodet-evaluate
# Description: Scores a registered model on any data, matching classes by name, and reports.
# Inputs:
#    data: str [Default: 'demo']
#    model: str [Default: 'demo']
#    protocol: str [Default: 'default']
#    resume_run_id: str [Default: '']
#    split: str [Default: 'default']
# Outputs:
#    Output: str
components:
  comp-assess:
    executorLabel: exec-assess
    inputDefinitions:
      parameters:
        data:
          parameterType: STRING
        kubeflow_run:
          parameterType: STRING
        model:
          parameterType: STRING
        protocol:
          parameterType: STRING
        resume_run_id:
          parameterType: STRING
        split:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        mlflow:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        scores:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-assess:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - assess
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef assess(\n    model: str,\n    data: str,\n    split: str,\n \
          \   protocol: str,\n    resume_run_id: str,\n    kubeflow_run: str,\n  \
          \  mlflow: dsl.Output[dsl.Markdown],\n    report: dsl.Output[dsl.HTML],\n\
          \    scores: dsl.Output[dsl.Metrics],\n) -> str:\n    \"\"\"Opens a run\
          \ unless one is resumed, scores a registered model on the data, and returns\
          \ the run's id.\"\"\"\n    form = dict(locals())\n    from aerodet.steps.assess\
          \ import assess\n    from aerodet.steps.forms import open_run\n\n    run\
          \ = open_run(\"evaluate\", form, kubeflow_run, mlflow.path)\n    scores.metadata.update(assess(run,\
          \ report.path))\n    return run.id\n\n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 0.25
          memoryRequest: 1.073741824
          resourceCpuRequest: 250m
          resourceMemoryRequest: 1Gi
pipelineInfo:
  description: Scores a registered model on any data, matching classes by name, and
    reports.
  name: aerodet-evaluate
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: assess
    tasks:
      assess:
        cachingOptions: {}
        componentRef:
          name: comp-assess
        inputs:
          parameters:
            data:
              componentInputParameter: data
            kubeflow_run:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            model:
              componentInputParameter: model
            protocol:
              componentInputParameter: protocol
            resume_run_id:
              componentInputParameter: resume_run_id
            split:
              componentInputParameter: split
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: Evaluate
  inputDefinitions:
    parameters:
      data:
        defaultValue: demo
        description: A folder, an archive, a data file or an s3:// URI, or demo for
          generated data.
        isOptional: true
        parameterType: STRING
      model:
        defaultValue: demo
        description: name (its champion), name@alias or name/3.
        isOptional: true
        parameterType: STRING
      protocol:
        defaultValue: default
        description: The default is coco500, and the data's own.
        isOptional: true
        literals:
        - default
        - coco500
        - visdrone
        - uavdt
        - dota
        - yolov5
        - yolov7
        - coco
        parameterType: STRING
      resume_run_id:
        defaultValue: ''
        description: A run to go on with. The other inputs are then not read.
        isOptional: true
        parameterType: STRING
      split:
        defaultValue: default
        description: The default is the data's own val, else its test, else all its
          images.
        isOptional: true
        literals:
        - default
        - train
        - val
        - test
        parameterType: STRING
  outputDefinitions:
    parameters:
      Output:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-assess:
          configMapAsEnv:
          - configMapName: aerodet
            configMapNameParameter:
              runtimeValue:
                constant: aerodet
            keyToEnv:
            - configMapKey: AERODET_CLUSTER
              envVar: AERODET_CLUSTER
            - configMapKey: AERODET_LAUNCHER
              envVar: AERODET_LAUNCHER
            - configMapKey: AERODET_MLFLOW_LINK
              envVar: AERODET_MLFLOW_LINK
            - configMapKey: AERODET_RAY_URL
              envVar: AERODET_RAY_URL
            - configMapKey: AERODET_STORE
              envVar: AERODET_STORE
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          fieldPathAsEnv:
          - fieldPath: metadata.namespace
            name: AERODET_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: aerodet-step
          secretAsEnv:
          - keyToEnv:
            - envVar: RAY_AUTH_TOKEN
              secretKey: RAY_AUTH_TOKEN
            optional: true
            secretName: aerodet-ray
            secretNameParameter:
              runtimeValue:
                constant: aerodet-ray
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            optional: false
            secretName: aerodet
            secretNameParameter:
              runtimeValue:
                constant: aerodet
          securityContext:
            runAsNonRoot: true
            runAsUser: '1000'
