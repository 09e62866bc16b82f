import type { ProjectFiles } from './project-files.ts';

/** A language with its package managers. A new one joins the list in plan.ts. */
export interface Ecosystem {
  /** Matches a test command that runs one of its tools. */
  tools: RegExp;
  /**
   * The commands that may run the project's tests, the likeliest first. Each is one of our own
   * fixed commands, so that a repository cannot word what is offered.
   */
  testCommands(files: ProjectFiles): Promise<string[]>;
  /** Undefined when these files are no project of its kind. */
  install(files: ProjectFiles, testCommand: string): Promise<Install | undefined>;
}

export interface Install {
  /** What the setup commands fetch, in the words of an approval: "the packages in uv.lock". */
  words: string;
  setupCommands: string[];
  warmUpCommands?: string[];
  /** A command that fails where the toolchain is missing, and the Debian package that brings it. */
  toolchain: { probe: string; aptPackage: string };
}
