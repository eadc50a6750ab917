# PIPELINE DEFINITION
# Name: aerodet-evaluate
# Description: Scores a registered model on any data, matching classes by name, and reports.
# Inputs:
#    data: str [Default: 'demo']
#    model: str [Default: 'demo']
#    protocol: str [Default: '']
#    run_id: str [Default: '']
#    split: str [Default: '']
# Outputs:
#    Output: str
components:
  comp-assess:
    executorLabel: exec-assess
    inputDefinitions:
      parameters:
        data:
          parameterType: STRING
        model:
          parameterType: STRING
        protocol:
          parameterType: STRING
        run_id:
          parameterType: STRING
        split:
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
          \   protocol: str,\n    run_id: str,\n    report: dsl.Output[dsl.HTML],\n\
          \    scores: dsl.Output[dsl.Metrics],\n) -> str:\n    \"\"\"Opens a run\
          \ unless one is given, scores a registered model on the data, and returns\
          \ the run's id.\"\"\"\n    from aerodet.steps.assess import assess\n   \
          \ from aerodet.steps.begin import begin_assessment\n\n    run_id = run_id\
          \ or begin_assessment(data, model, split or None, protocol or None).id\n\
          \    scores.metadata.update(assess(run_id, report.path))\n    return run_id\n\
          \n"
        image: aerodet:0.1.0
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
            model:
              componentInputParameter: model
            protocol:
              componentInputParameter: protocol
            run_id:
              componentInputParameter: run_id
            split:
              componentInputParameter: split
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
        defaultValue: ''
        description: The default is coco500, and the data's own.
        isOptional: true
        parameterType: STRING
      run_id:
        defaultValue: ''
        description: A run to go on with. It has its own model and data, so the other
          inputs are not read.
        isOptional: true
        parameterType: STRING
      split:
        defaultValue: ''
        description: train, val or test. The default is the data's own val, else its
          test, else all its images.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    parameters:
      Output:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
