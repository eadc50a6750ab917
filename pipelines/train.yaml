# PIPELINE DEFINITION
# Name: aerodet-train
# Description: Prepares the data, trains and evaluates each detector, registers them, and reports.
# Inputs:
#    data: str [Default: 'demo']
#    detectors: str [Default: 'scout-n,mfp-yolo,mfefnet']
#    epochs: int [Default: 0.0]
#    minutes: float [Default: 0.0]
#    name: str [Default: '']
#    recipe: str [Default: 'fast']
#    run_id: str [Default: '']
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
        minutes:
          parameterType: NUMBER_DOUBLE
        name:
          parameterType: STRING
        recipe:
          parameterType: STRING
        run_id:
          parameterType: STRING
        settings:
          parameterType: STRING
        workers:
          parameterType: NUMBER_INTEGER
    outputDefinitions:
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
        image: aerodet:0.1.0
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
          \ str,\n    name: str,\n    run_id: str,\n) -> list[str]:\n    \"\"\"Opens\
          \ a run unless one is given, copies its data into the store, and returns\
          \ a job for each detector.\"\"\"\n    from aerodet.steps.begin import begin_from_form\n\
          \    from aerodet.steps.prepare import prepare\n\n    return prepare(run_id\
          \ or begin_from_form(data, detectors, epochs, minutes, workers, recipe,\
          \ settings, name))\n\n"
        image: aerodet:0.1.0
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
        image: aerodet:0.1.0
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
        image: aerodet:0.1.0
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
        image: aerodet:0.1.0
pipelineInfo:
  description: Prepares the data, trains and evaluates each detector, registers them,
    and reports.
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
          name: for-loop-1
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
            minutes:
              componentInputParameter: minutes
            name:
              componentInputParameter: name
            recipe:
              componentInputParameter: recipe
            run_id:
              componentInputParameter: run_id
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
        description: Names, with commas.
        isOptional: true
        parameterType: STRING
      epochs:
        defaultValue: 0.0
        description: Each detector's budget. Leave this or minutes at 0.
        isOptional: true
        parameterType: NUMBER_INTEGER
      minutes:
        defaultValue: 0.0
        description: Each detector's budget. With both at 0, the recipe chooses.
        isOptional: true
        parameterType: NUMBER_DOUBLE
      name:
        defaultValue: ''
        description: The name in the registry. The default is the data's folder.
        isOptional: true
        parameterType: STRING
      recipe:
        defaultValue: fast
        description: fast or paper.
        isOptional: true
        parameterType: STRING
      run_id:
        defaultValue: ''
        description: A run to go on with. It has its own data, detectors and settings,
          so the other inputs are not read.
        isOptional: true
        parameterType: STRING
      settings:
        defaultValue: ''
        description: key=value pairs, with spaces between them.
        isOptional: true
        parameterType: STRING
      workers:
        defaultValue: 0.0
        description: 0 is one a GPU, or one in all without any.
        isOptional: true
        parameterType: NUMBER_INTEGER
  outputDefinitions:
    parameters:
      Output:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
