# PIPELINE DEFINITION
# Name: aerodet-train
# Description: Prepares the data, trains and evaluates each detector, registers them, and reports. 0 or a blank is the default.
# Inputs:
#    data: str [Default: 'demo']
#    detectors: str [Default: 'scout-n,mfp-yolo,mfefnet']
#    epochs: int [Default: 0.0]
#    minutes: float [Default: 0.0]
#    name: str [Default: '']
#    recipe: str [Default: 'fast']
#    resume_run_id: str [Default: '']
#    settings: str [Default: '']
#    workers: int [Default: 0.0]
# Outputs:
#    Output: str
components:
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        scores:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: STRING
  comp-for-loop-1:
    dag:
      outputs:
        parameters:
          pipelinechannel--evaluate-Output:
            valueFromParameter:
              outputParameterKey: Output
              producerSubtask: evaluate
      tasks:
        evaluate:
          cachingOptions: {}
          componentRef:
            name: comp-evaluate
          dependentTasks:
          - train
          inputs:
            parameters:
              job:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: train
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: Evaluate
        train:
          cachingOptions: {}
          componentRef:
            name: comp-train
          inputs:
            parameters:
              job:
                componentInputParameter: pipelinechannel--prepare-Output-loop-item
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: Train
    inputDefinitions:
      parameters:
        pipelinechannel--prepare-Output:
          parameterType: LIST
        pipelinechannel--prepare-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      parameters:
        pipelinechannel--evaluate-Output:
          parameterType: LIST
  comp-prepare:
    executorLabel: exec-prepare
    inputDefinitions:
      parameters:
        data:
          parameterType: STRING
        detectors:
          parameterType: STRING
        epochs:
          parameterType: NUMBER_INTEGER
        kubeflow_run:
          parameterType: STRING
        minutes:
          parameterType: NUMBER_DOUBLE
        name:
          parameterType: STRING
        recipe:
          parameterType: STRING
        resume_run_id:
          parameterType: STRING
        settings:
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
          parameterType: LIST
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-report:
    executorLabel: exec-report
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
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
  comp-train:
    executorLabel: exec-train
    inputDefinitions:
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(job: str, scores: dsl.Output[dsl.Metrics]) -> str:\n\
          \    \"\"\"Scores the job's model on val and test, and passes the job on.\"\
          \"\"\n    from aerodet.steps.evaluate import evaluate\n\n    scores.metadata.update(evaluate(job))\n\
          \    return job\n\n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 0.25
          memoryRequest: 1.073741824
          resourceCpuRequest: 250m
          resourceMemoryRequest: 1Gi
    exec-prepare:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - prepare
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef prepare(\n    data: str,\n    detectors: str,\n    epochs: int,\n\
          \    minutes: float,\n    workers: int,\n    recipe: str,\n    settings:\
          \ str,\n    name: str,\n    resume_run_id: str,\n    kubeflow_run: str,\n\
          \    mlflow: dsl.Output[dsl.Markdown],\n) -> list[str]:\n    \"\"\"Returns\
          \ a job for each detector.\"\"\"\n    form = dict(locals())\n    from aerodet.steps.forms\
          \ import open_run\n    from aerodet.steps.prepare import prepare\n\n   \
          \ return prepare(open_run(\"train\", form, form.pop(\"kubeflow_run\"), form.pop(\"\
          mlflow\").path))\n\n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 1.0
          memoryRequest: 4.294967296
          resourceCpuRequest: '1'
          resourceMemoryRequest: 4Gi
    exec-register:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - register
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef register(jobs: list[str]) -> list[str]:\n    \"\"\"Registers\
          \ the jobs' models, moves the aliases, and passes the jobs on.\"\"\"\n \
          \   from aerodet.steps.register import register\n\n    return register(jobs)\n\
          \n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 1.0
          memoryRequest: 4.294967296
          resourceCpuRequest: '1'
          resourceMemoryRequest: 4Gi
    exec-report:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - report
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef report(jobs: list[str], report: dsl.Output[dsl.HTML], scores:\
          \ dsl.Output[dsl.Metrics]) -> str:\n    \"\"\"Writes the run's report beside\
          \ its best detector's scores, and returns the run's result as JSON.\"\"\"\
          \n    from aerodet.steps import report as step\n\n    result, figures =\
          \ step.report(jobs, report.path)\n    scores.metadata.update(figures)\n\
          \    return result.model_dump_json()\n\n"
        env:
        - name: AERODET_IMAGE
          value: aerodet:0.1.0
        image: aerodet:0.1.0
        resources:
          cpuRequest: 1.0
          memoryRequest: 4.294967296
          resourceCpuRequest: '1'
          resourceMemoryRequest: 4Gi
    exec-train:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(job: str) -> str:\n    \"\"\"Trains the job's detector\
          \ on Ray Train, and passes the job on.\"\"\"\n    from aerodet.steps.train\
          \ import train\n\n    train(job)\n    return job\n\n"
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
  description: Prepares the data, trains and evaluates each detector, registers them,
    and reports. 0 or a blank is the default.
  name: aerodet-train
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: report
    tasks:
      for-loop-1:
        componentRef:
          name: comp-for-loop-1
        dependentTasks:
        - prepare
        inputs:
          parameters:
            pipelinechannel--prepare-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: prepare
        parameterIterator:
          itemInput: pipelinechannel--prepare-Output-loop-item
          items:
            inputParameter: pipelinechannel--prepare-Output
        taskInfo:
          name: Each detector
      prepare:
        cachingOptions: {}
        componentRef:
          name: comp-prepare
        inputs:
          parameters:
            data:
              componentInputParameter: data
            detectors:
              componentInputParameter: detectors
            epochs:
              componentInputParameter: epochs
            kubeflow_run:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            minutes:
              componentInputParameter: minutes
            name:
              componentInputParameter: name
            recipe:
              componentInputParameter: recipe
            resume_run_id:
              componentInputParameter: resume_run_id
            settings:
              componentInputParameter: settings
            workers:
              componentInputParameter: workers
        taskInfo:
          name: Prepare the data
      register:
        cachingOptions: {}
        componentRef:
          name: comp-register
        dependentTasks:
        - for-loop-1
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: pipelinechannel--evaluate-Output
                producerTask: for-loop-1
        taskInfo:
          name: Register
      report:
        cachingOptions: {}
        componentRef:
          name: comp-report
        dependentTasks:
        - register
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: register
        taskInfo:
          name: Report
  inputDefinitions:
    parameters:
      data:
        defaultValue: demo
        description: A folder, an archive, a data file or an s3:// URI, or demo for
          generated data.
        isOptional: true
        parameterType: STRING
      detectors:
        defaultValue: scout-n,mfp-yolo,mfefnet
        description: Names or files, with commas.
        isOptional: true
        parameterType: STRING
      epochs:
        defaultValue: 0.0
        description: Each detector's budget, instead of minutes.
        isOptional: true
        parameterType: NUMBER_INTEGER
      minutes:
        defaultValue: 0.0
        description: Each detector's budget. The default is 10.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      name:
        defaultValue: ''
        description: The name in the registry. The default is the data's.
        isOptional: true
        parameterType: STRING
      recipe:
        defaultValue: fast
        description: fast, or paper for the published settings.
        isOptional: true
        literals:
        - fast
        - paper
        parameterType: STRING
      resume_run_id:
        defaultValue: ''
        description: A run to go on with. The other inputs are then not read.
        isOptional: true
        parameterType: STRING
      settings:
        defaultValue: ''
        description: key=value pairs, with spaces between them.
        isOptional: true
        parameterType: STRING
      workers:
        defaultValue: 0.0
        description: The default is one a GPU, or one in all without any.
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
        exec-evaluate:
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
        exec-prepare:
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
        exec-register:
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
        exec-report:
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
        exec-train:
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
