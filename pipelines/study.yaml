# PIPELINE DEFINITION
# Name: aerodet-study
# Description: Trains each variant of a table over several seeds, and compares them. 0 or a blank is the default.
# Inputs:
#    data: str [Default: 'demo']
#    epochs: int [Default: 0.0]
#    gpus: float [Default: 0.0]
#    minutes: float [Default: 0.0]
#    own_study: str [Default: '']
#    protocol: str [Default: 'default']
#    recipe: str [Default: 'default']
#    resume_run_id: str [Default: '']
#    seeds: int [Default: 3.0]
#    settings: str [Default: '']
#    study: str [Default: 'heads']
#    workers: int [Default: 0.0]
# Outputs:
#    Output: str
components:
  comp-compare:
    executorLabel: exec-compare
    inputDefinitions:
      parameters:
        run_id:
          parameterType: STRING
    outputDefinitions:
      artifacts:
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
  comp-prepare-study:
    executorLabel: exec-prepare-study
    inputDefinitions:
      parameters:
        data:
          parameterType: STRING
        epochs:
          parameterType: NUMBER_INTEGER
        gpus:
          parameterType: NUMBER_DOUBLE
        kubeflow_run:
          parameterType: STRING
        minutes:
          parameterType: NUMBER_DOUBLE
        own_study:
          parameterType: STRING
        protocol:
          parameterType: STRING
        recipe:
          parameterType: STRING
        resume_run_id:
          parameterType: STRING
        seeds:
          parameterType: NUMBER_INTEGER
        settings:
          parameterType: STRING
        study:
          parameterType: STRING
        workers:
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        mlflow:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-compare:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - compare
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef compare(run_id: str, report: dsl.Output[dsl.HTML], scores: dsl.Output[dsl.Metrics])\
          \ -> str:\n    \"\"\"Trains a study's variants on Ray Tune, writes their\
          \ table, and passes the run's id on.\"\"\"\n    from aerodet.steps.study\
          \ import study\n\n    scores.metadata.update(study(run_id, report.path))\n\
          \    return run_id\n\n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 0.25
          memoryRequest: 1.073741824
          resourceCpuRequest: 250m
          resourceMemoryRequest: 1Gi
    exec-prepare-study:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - prepare_study
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef prepare_study(\n    data: str,\n    study: str,\n    own_study:\
          \ str,\n    seeds: int,\n    epochs: int,\n    minutes: float,\n    workers:\
          \ int,\n    gpus: float,\n    recipe: str,\n    protocol: str,\n    settings:\
          \ str,\n    resume_run_id: str,\n    kubeflow_run: str,\n    mlflow: dsl.Output[dsl.Markdown],\n\
          ) -> str:\n    \"\"\"Returns the run's id.\"\"\"\n    form = dict(locals())\n\
          \    from aerodet.steps.forms import open_run\n    from aerodet.steps.prepare\
          \ import prepare\n\n    prepare(run := open_run(\"study\", form, form.pop(\"\
          kubeflow_run\"), form.pop(\"mlflow\").path))\n    return run.id\n\n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 1.0
          memoryRequest: 4.294967296
          resourceCpuRequest: '1'
          resourceMemoryRequest: 4Gi
pipelineInfo:
  description: Trains each variant of a table over several seeds, and compares them.
    0 or a blank is the default.
  name: aerodet-study
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: compare
    tasks:
      compare:
        cachingOptions: {}
        componentRef:
          name: comp-compare
        dependentTasks:
        - prepare-study
        inputs:
          parameters:
            run_id:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: prepare-study
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: Train the variants
      prepare-study:
        cachingOptions: {}
        componentRef:
          name: comp-prepare-study
        inputs:
          parameters:
            data:
              componentInputParameter: data
            epochs:
              componentInputParameter: epochs
            gpus:
              componentInputParameter: gpus
            kubeflow_run:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            minutes:
              componentInputParameter: minutes
            own_study:
              componentInputParameter: own_study
            protocol:
              componentInputParameter: protocol
            recipe:
              componentInputParameter: recipe
            resume_run_id:
              componentInputParameter: resume_run_id
            seeds:
              componentInputParameter: seeds
            settings:
              componentInputParameter: settings
            study:
              componentInputParameter: study
            workers:
              componentInputParameter: workers
        taskInfo:
          name: Prepare the data
  inputDefinitions:
    parameters:
      data:
        defaultValue: demo
        description: A folder, an archive, a data file or an s3:// URI, or demo for
          generated data.
        isOptional: true
        parameterType: STRING
      epochs:
        defaultValue: 0.0
        description: Each training's budget. The default is the paper's 300.
        isOptional: true
        parameterType: NUMBER_INTEGER
      gpus:
        defaultValue: 0.0
        description: A worker's share of a GPU, such as 0.5. The default is a whole
          one.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      minutes:
        defaultValue: 0.0
        description: Each training's budget, instead of epochs.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      own_study:
        defaultValue: ''
        description: A study file's s3:// URI, or its text, instead.
        isOptional: true
        parameterType: STRING
      protocol:
        defaultValue: default
        description: The default is the study's.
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
      recipe:
        defaultValue: default
        description: The default is the study's.
        isOptional: true
        literals:
        - default
        - fast
        - paper
        parameterType: STRING
      resume_run_id:
        defaultValue: ''
        description: A study to go on with. The other inputs are then not read.
        isOptional: true
        parameterType: STRING
      seeds:
        defaultValue: 3.0
        description: Trainings of each variant.
        isOptional: true
        parameterType: NUMBER_INTEGER
      settings:
        defaultValue: ''
        description: key=value pairs for every variant, with spaces between them.
        isOptional: true
        parameterType: STRING
      study:
        defaultValue: heads
        description: The table.
        isOptional: true
        literals:
        - gamma
        - heads
        - lambdas
        - losses
        - mfefnet-ablation
        - mfefnet-dota
        - mfefnet-uavdt
        - mfp-yolo-1024
        - mfp-yolo-ablation
        - mfp-yolo-test
        - necks
        - siem
        parameterType: STRING
      workers:
        defaultValue: 0.0
        description: For each training. The default is 1.
        isOptional: true
        parameterType: NUMBER_INTEGER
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
        exec-compare:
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
        exec-prepare-study:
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
