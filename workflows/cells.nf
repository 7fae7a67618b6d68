include { CALL } from '../modules/call'
include { PHENOTYPE } from '../modules/phenotype'
include { PREDICT } from '../modules/predict'
include { SCORE } from '../modules/score'
include { stageable } from '../modules/text'
include { THUMBNAILS ; THUMBNAILS as LABELLED_THUMBNAILS } from '../modules/thumbnails'
include { TRAIN } from '../modules/train'

// From images and masks to typed cells, with a model trained first if the settings ask for one.
workflow CELLS {
    take:
    samples // channel of [meta, files]
    settings
    lut

    main:
    def labels = settings.labels ?: []
    model = channel.value(settings.model ?: [])
    if (settings.train) {
        thumbnails = settings.thumbnails
            ? samples.first().map { _sample -> settings.thumbnails }
            : LABELLED_THUMBNAILS(samples.map { meta, s -> [meta, s.image, s.mask, s.markers, []] }, labels, lut)
                .toSortedList { a, b -> a[0].id <=> b[0].id }
                .filter { all -> all }
                .map { all -> all.collect { one -> one[1] } }
        TRAIN(thumbnails, labels, settings.train_steps ?: 0)
        model = TRAIN.out.model
    }

    PREDICT(samples.map { meta, s -> [meta, s.image, s.mask, s.markers] }, model, lut)
    SCORE(samples.join(PREDICT.out.maps).map { meta, s, maps -> [meta, s.image, s.mask, s.markers, s.table, stageable(maps)] })
    scored = SCORE.out.scores.map { meta, table -> [meta, stageable(table)] }
    CALL(scored, settings.gates ?: [], labels, lut)
    PHENOTYPE(CALL.out.cells.map { meta, h5ad -> [meta, stageable(h5ad)] }, settings.phenotypes ?: [], lut)

    if (settings.save_thumbnails) {
        THUMBNAILS(samples.join(scored).map { meta, s, table -> [meta, s.image, s.mask, s.markers, table] }, [], lut)
    }

    cells = PHENOTYPE.out.cells.map { meta, h5ad -> [meta, stageable(h5ad)] }
    rules = PHENOTYPE.out.rules

    emit:
    cells
    rules
}
