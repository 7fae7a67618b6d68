include { SAMPLES } from '../modules/samples'
include { SIMULATE } from '../modules/simulate'
include { stageable } from '../modules/text'

// Each of these gives the samples that STAINWISE takes.

workflow FROM_SAMPLESHEET {
    take:
    sheet // file

    main:
    plan = SAMPLES(stageable(sheet), [], '', '').map { json -> new groovy.json.JsonSlurper().parseText(json.text) }
    samples = plan.flatMap { found -> found.samples }.map { row -> located(row, [sheet.parent, workflow.launchDir]) }
    version = plan.map { found -> found.stainwise }

    emit:
    samples
    version
}

workflow FROM_MCMICRO {
    take:
    project // folder
    segmenter // its name, or null for every segmenter

    main:
    listing = channel.of(groovy.json.JsonOutput.toJson(fileNames(project, 4).sort())).collectFile(name: 'files.json')
    plan = SAMPLES([], listing, project.toUriString(), segmenter ?: '')
        .map { json -> new groovy.json.JsonSlurper().parseText(json.text) }
    samples = plan.flatMap { found -> found.samples }.map { row -> located(row, [project]) }
    version = plan.map { found -> found.stainwise }

    emit:
    samples
    version
}

workflow FROM_SIMULATION {
    main:
    SIMULATE()
    slide = SIMULATE.out.slide.map { folder ->
        located([sample: 'slide', image: 'image.ome.tif', mask: 'mask.tif', markers: 'markers.csv', truth: 'truth.csv'], [folder])
    }
    lung = SIMULATE.out.lung.map { folder -> located([sample: 'lung', image: 'field_1.png', metadata: 'metadata.json'], [folder]) }
    samples = slide.mix(lung)
    version = SIMULATE.out.version

    emit:
    samples
    version
}

// A relative path starts from the first of `folders` that has it.
def located(row, folders) {
    row.collectEntries { column, text ->
        if (column in ['sample', 'mask_plane']) {
            return [column, text]
        }
        def whole = text.startsWith('/') || text.contains('://')
        def places = whole ? [file(text, glob: false)] : folders.collect { folder -> folder.resolve(text) }
        [column, places.find { place -> place.exists() } ?: places[0]]
    }
}

def fileNames(folder, depth) {
    folder.listFiles().toList().collectMany { entry ->
        if (!entry.isDirectory()) {
            return [entry.name]
        }
        def skipped = depth == 1 || entry.name in ['work', 'raw'] || entry.name.startsWith('.')
        skipped ? [] : fileNames(entry, depth - 1).collect { name -> entry.name + '/' + name }
    }
}
