# PIPELINE DEFINITION
# Name: aerodet-sweep
# Description: Searches a space, then trains, evaluates and registers the best settings. 0 or a blank is the default.
# Inputs:
#    data: str [Default: 'demo']
#    detector: str [Default: '']
#    epochs: int [Default: 0.0]
#    final_epochs: int [Default: 0.0]
#    final_minutes: float [Default: 0.0]
#    gpus: float [Default: 0.0]
#    minutes: float [Default: 0.0]
#    name: str [Default: '']
#    own_space: str [Default: '']
#    prune: bool [Default: True]
#    recipe: str [Default: 'fast']
#    resume_run_id: str [Default: '']
#    search: str [Default: 'default']
#    settings: str [Default: '']
#    space: str [Default: 'scout']
#    trials: int [Default: 0.0]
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
                componentInputParameter: pipelinechannel--tune-Output-loop-item
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: Train
    inputDefinitions:
      parameters:
        pipelinechannel--tune-Output:
          parameterType: LIST
        pipelinechannel--tune-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      parameters:
        pipelinechannel--evaluate-Output:
          parameterType: LIST
  comp-prepare-sweep:
    executorLabel: exec-prepare-sweep
    inputDefinitions:
      parameters:
        data:
          parameterType: STRING
        detector:
          parameterType: STRING
        epochs:
          parameterType: NUMBER_INTEGER
        final_epochs:
          parameterType: NUMBER_INTEGER
        final_minutes:
          parameterType: NUMBER_DOUBLE
        gpus:
          parameterType: NUMBER_DOUBLE
        kubeflow_run:
          parameterType: STRING
        minutes:
          parameterType: NUMBER_DOUBLE
        name:
          parameterType: STRING
        own_space:
          parameterType: STRING
        prune:
          parameterType: BOOLEAN
        recipe:
          parameterType: STRING
        resume_run_id:
          parameterType: STRING
        search:
          parameterType: STRING
        settings:
          parameterType: STRING
        space:
          parameterType: STRING
        trials:
          parameterType: NUMBER_INTEGER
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
  comp-tune:
    executorLabel: exec-tune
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
          parameterType: LIST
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
    exec-prepare-sweep:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - prepare_sweep
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef prepare_sweep(\n    data: str,\n    space: str,\n    own_space:\
          \ str,\n    detector: str,\n    trials: int,\n    search: str,\n    prune:\
          \ bool,\n    epochs: int,\n    minutes: float,\n    final_epochs: int,\n\
          \    final_minutes: float,\n    workers: int,\n    gpus: float,\n    recipe:\
          \ str,\n    settings: str,\n    name: str,\n    resume_run_id: str,\n  \
          \  kubeflow_run: str,\n    mlflow: dsl.Output[dsl.Markdown],\n) -> list[str]:\n\
          \    \"\"\"Returns the one job that will train the best settings.\"\"\"\n\
          \    form = dict(locals())\n    from aerodet.steps.forms import open_run\n\
          \    from aerodet.steps.prepare import prepare\n\n    return prepare(open_run(\"\
          sweep\", form, form.pop(\"kubeflow_run\"), form.pop(\"mlflow\").path))\n\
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
    exec-tune:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - tune
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef tune(jobs: list[str], report: dsl.Output[dsl.HTML], scores: dsl.Output[dsl.Metrics])\
          \ -> list[str]:\n    \"\"\"Searches on Ray Tune, gives the job the best\
          \ settings, and passes it on.\"\"\"\n    from aerodet.steps.search import\
          \ search\n\n    scores.metadata.update(search(jobs[0], report.path))\n \
          \   return jobs\n\n"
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
  description: Searches a space, then trains, evaluates and registers the best settings.
    0 or a blank is the default.
  name: aerodet-sweep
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
        - tune
        inputs:
          parameters:
            pipelinechannel--tune-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: tune
        parameterIterator:
          itemInput: pipelinechannel--tune-Output-loop-item
          items:
            inputParameter: pipelinechannel--tune-Output
        taskInfo:
          name: Each detector
      prepare-sweep:
        cachingOptions: {}
        componentRef:
          name: comp-prepare-sweep
        inputs:
          parameters:
            data:
              componentInputParameter: data
            detector:
              componentInputParameter: detector
            epochs:
              componentInputParameter: epochs
            final_epochs:
              componentInputParameter: final_epochs
            final_minutes:
              componentInputParameter: final_minutes
            gpus:
              componentInputParameter: gpus
            kubeflow_run:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            minutes:
              componentInputParameter: minutes
            name:
              componentInputParameter: name
            own_space:
              componentInputParameter: own_space
            prune:
              componentInputParameter: prune
            recipe:
              componentInputParameter: recipe
            resume_run_id:
              componentInputParameter: resume_run_id
            search:
              componentInputParameter: search
            settings:
              componentInputParameter: settings
            space:
              componentInputParameter: space
            trials:
              componentInputParameter: trials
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
      tune:
        cachingOptions: {}
        componentRef:
          name: comp-tune
        dependentTasks:
        - prepare-sweep
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: prepare-sweep
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: Search
  inputDefinitions:
    parameters:
      data:
        defaultValue: demo
        description: A folder, an archive, a data file or an s3:// URI, or demo for
          generated data.
        isOptional: true
        parameterType: STRING
      detector:
        defaultValue: ''
        description: A name or a file. The default is the space's.
        isOptional: true
        parameterType: STRING
      epochs:
        defaultValue: 0.0
        description: A trial's budget, instead of minutes.
        isOptional: true
        parameterType: NUMBER_INTEGER
      final_epochs:
        defaultValue: 0.0
        description: The final training's budget, instead of minutes.
        isOptional: true
        parameterType: NUMBER_INTEGER
      final_minutes:
        defaultValue: 0.0
        description: The final training's budget. Without one, the best trial's own
          weights are kept.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      gpus:
        defaultValue: 0.0
        description: A worker's share of a GPU, such as 0.5. The default is a whole
          one.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      minutes:
        defaultValue: 0.0
        description: A trial's budget. The default is 2, and then the final training
          has 10.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      name:
        defaultValue: ''
        description: The name in the registry. The default is the data's.
        isOptional: true
        parameterType: STRING
      own_space:
        defaultValue: ''
        description: A space file's s3:// URI, or its text, instead.
        isOptional: true
        parameterType: STRING
      prune:
        defaultValue: true
        description: Stop the trials that fall behind.
        isOptional: true
        parameterType: BOOLEAN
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
        description: A sweep to go on with. The other inputs are then not read.
        isOptional: true
        parameterType: STRING
      search:
        defaultValue: default
        description: The default is the space's.
        isOptional: true
        literals:
        - default
        - optuna
        - random
        - grid
        parameterType: STRING
      settings:
        defaultValue: ''
        description: key=value pairs for every trial, with spaces between them.
        isOptional: true
        parameterType: STRING
      space:
        defaultValue: scout
        description: What to vary.
        isOptional: true
        literals:
        - gamma
        - joint
        - lambdas
        - scout
        - siem
        parameterType: STRING
      trials:
        defaultValue: 0.0
        description: One of them has the default settings. The default is the space's
          number.
        isOptional: true
        parameterType: NUMBER_INTEGER
      workers:
        defaultValue: 0.0
        description: For each trial. The default is 1.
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
        exec-prepare-sweep:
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
        exec-tune:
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
