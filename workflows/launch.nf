// What happens around a run: reading its parameters, and saying how it went.

def schemaGroups() {
    new groovy.json.JsonSlurper().parseText(file("${moduleDir}/../nextflow_schema.json", glob: false).text)['$defs'].values()
}

def helpText() {
    def groups = schemaGroups().collect { group ->
        def lines = group['properties'].collect { name, about ->
            "  --${name.padRight(17)}${about.description}${about['default'] ? " Default: ${about['default']}." : ''}"
        }
        ([group.title] + lines).join('\n')
    }
    def usage = 'Usage: nextflow run . --input samples.csv --outdir results -profile docker'
    def profiles = 'Profiles: docker, podman, apptainer, singularity; slurm, awsbatch, google-batch; gpu; test'
    ([usage] + groups + [profiles]).join('\n\n')
}

// The parameters with their types, since the strict parser leaves `false` and `12` on the command line as text.
def readSettings(given) {
    def schema = schemaGroups().collectEntries { group -> group['properties'] }
    def unknown = given.keySet().findAll { name -> !schema.containsKey(name) }
    if (unknown) {
        error("Unknown parameter: ${unknown.collect { name -> '--' + name }.join(', ')}. --help lists the known ones.")
    }
    def settings = schema.collectEntries { name, about -> [name, given[name] == null ? null : typed(name, given[name], about)] }
    [['input', 'mcmicro'], ['owl', 'lut'], ['model', 'train'], ['regions_model', 'regions_images']].each { names ->
        if (names.every { name -> settings[name] }) {
            error("Give --${names[0]} or --${names[1]}, not both.")
        }
    }
    [thumbnails: 'train', train_steps: 'train', regions_steps: 'regions_images', extend_ontology: 'owl', segmenter: 'mcmicro'].each { name, needed ->
        if (settings[name] && !settings[needed]) {
            error("--${name} has no effect without --${needed}; add that, or leave it out.")
        }
    }
    if (settings.train && !settings.labels && !settings.thumbnails) {
        error('--train needs something to learn from; give --labels or --thumbnails.')
    }
    if (!settings.input && !settings.mcmicro && !settings.simulate) {
        error('Give --input with a samplesheet, or --mcmicro with a project. --help lists the parameters.')
    }
    settings
}

def typed(name, value, about) {
    def text = value.toString()
    if (about.type == 'boolean') {
        return text.toLowerCase() in ['true', 'false'] ? text.toBoolean() : error("--${name} is ${text}; it must be true or false.")
    }
    if (about.type == 'integer') {
        return text ==~ /[1-9]\d{0,8}/ ? text.toInteger() : error("--${name} is ${text}; it must be a whole number above 0.")
    }
    if (text in ['', 'true']) {
        error("--${name} needs a value.")
    }
    if (!about.exists) {
        return text
    }
    def path = file(text, glob: false)
    def folder = about.format == 'directory-path'
    path.exists() && path.isDirectory() == folder ? path : error("--${name} ${text} is not a ${folder ? 'folder' : 'file'} that exists.")
}

def writeRunInfo(folder, settings, version) {
    def texts = settings.collectEntries { name, value -> [name, value instanceof Path ? value.toUriString() : value] }
    def versions = [
        stainwise: version,
        pipeline: workflow.manifest.version,
        commit: workflow.commitId,
        nextflow: workflow.nextflow.version.toString(),
        images: workflow.containerEngine ? "${settings.registry}/stainwise-*:${settings.tag}".toString() : null,
    ]
    def run = [command: workflow.commandLine, profile: workflow.profile, engine: workflow.containerEngine, params: texts]
    folder.mkdirs()
    folder.resolve('versions.json').text = groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson(versions))
    folder.resolve('settings.json').text = groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson(run))
}

// These files are there to be edited, so one that differs is renamed, where publishDir would replace it.
def publishRules(rules, outdir) {
    def target = outdir.resolve(rules.name)
    if (target.exists() && target.text != rules.text) {
        def kept = outdir.resolve("${target.baseName}.${target.text.md5().take(6)}.csv")
        target.moveTo(kept)
        log.warn("${target.name} was not used and is kept as ${kept.name}; give it as --phenotypes to use it")
    }
    outdir.mkdirs()
    rules.copyTo(target)
}

def sayHowItEnded(outdir, unfinished) {
    def causes = lastFailures(outdir.resolve('pipeline_info/trace.tsv'))
    def failed = (unfinished + causes.keySet()).unique().sort()
    if (failed) {
        def lines = failed.collect { name -> "  ${name}: ${causes[name] ?: 'not finished; see .nextflow.log'}" }
        log.error("${failed.size()} sample(s) failed:\n${lines.join('\n')}\nMend them and add -resume. Other results are in ${outdir.toUriString()}")
    }
    else if (workflow.success) {
        log.info("The results are in ${outdir.toUriString()}")
    }
}

// Nextflow does not show the error of a task that it ignores, so it is fetched from the task's folder.
def lastFailures(trace) {
    def tasks = trace.exists() ? trace.splitCsv(header: true, sep: '\t') : []
    def lastTries = tasks.findAll { task -> task.tag && task.tag != '-' }.collectEntries { task -> [task.name, task] }.values()
    lastTries.findAll { task -> task.status == 'FAILED' }.collectEntries { task ->
        def errors = file("${task.workdir}/.command.err", glob: false)
        def said = errors.exists() ? errors.readLines().findAll { line -> line.trim() } : []
        def cause = said.findAll { line -> line.startsWith('Error: ') } ?: ["exit status ${task.exit}; see ${task.workdir}"]
        [java.net.URLDecoder.decode(task.tag, 'UTF-8'), "${task.process.tokenize(':')[-1]}: ${cause[-1] - 'Error: '}"]
    }
}
