import record from './record.cjs';

const STATUSES = { pass: 'passed', fail: 'failed' };

function recordTasks(file, tasks, titles) {
  for (const { name, tasks: children, result = {} } of tasks) {
    const title = [...titles, name];
    if (children) recordTasks(file, children, title);
    if (!children || result.errors?.length) {
      record(file, title.join(' > '), STATUSES[result.state] ?? 'skipped', result.errors);
    }
  }
}

function recordFile({ filepath, projectName, tasks, result }) {
  recordTasks(filepath, tasks, projectName ? [projectName] : []);
  record(filepath, '', result?.errors?.length ? 'failed' : 'ended', result?.errors);
}

export default class {
  hearsModules = false;

  onTestModuleQueued({ moduleId }) {
    this.hearsModules = true;
    record(moduleId, '', 'started');
  }

  onTestModuleEnd({ task }) {
    recordFile(task);
  }

  /** Before version 3, this is all that a reporter is told. */
  onFinished(files = []) {
    if (!this.hearsModules) files.forEach(recordFile);
  }
}
