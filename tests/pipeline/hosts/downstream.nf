// MCMICRO's contract with a downstream module: how the command is put together, what is staged, what is published.

process worker {
    container "${module.container}:${module.version}"
    publishDir "${params.in}/downstream/${module.name}", mode: 'copy', pattern: '{*.csv,*.h5ad,plots/**}'
    publishDir "${params.in}/qc/${module.name}", mode: 'copy', pattern: 'qc/**'

    input:
    val module
    path table

    output:
    path '*.{csv,h5ad}'
    path 'plots/**', optional: true
    path 'qc/**', optional: true

    script:
    """
    ${module.cmd} ${module.input} ${table} ${params.options?.get(module.name) ?: ''}
    """
}

workflow downstream {
    worker(params.modules.downstream.find { spec -> spec.name == params.workflow.downstream }, channel.fromPath("${params.in}/quantification/*.csv"))
}

workflow {
    downstream()
}
