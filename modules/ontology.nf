include { options } from './text'

process ONTOLOGY {
    label 'stainwise'
    label 'stainwise_light'
    ext image: 'ontology'

    input:
    path owl, stageAs: 'owl/*'
    val extend

    output:
    path 'lut.json'

    script:
    """
    stainwise-ontology --out lut.json ${options(owl: owl, extend: extend)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch lut.json
    """
}
