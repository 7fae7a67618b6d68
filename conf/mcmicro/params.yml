# Adds stainwise to MCMICRO's downstream step:  nextflow run labsyspharm/mcmicro --in PROJECT --params params.yml
# On a project that has already been quantified, add --start-at downstream.
workflow:
  stop-at: downstream
  downstream: stainwise

# As it stands, the module sees the table alone. To let it use pixels, name the project here, and add -c pixels.config.
# options:
#   stainwise: --project /absolute/path/of/PROJECT

modules:
  downstream:
    - name: stainwise
      container: localhost/stainwise-mcmicro
      version: "0.1.0"
      cmd: stainwise mcmicro --out .
      input: --table
