import { loadPrompt } from '../../core/base/prompts.ts';
import type { ExtensionFeature } from '../extensions/index.ts';
import type { Services } from '../services.ts';
import { skillCommands } from './commands.ts';
import { SkillLibrary, type LibraryServices } from './library.ts';
import { skillTools } from './tools.ts';

/** Procedures in the Agent Skills format, from the work dir, from git and from each project. */
export function skillsFeature(
  services: LibraryServices & Pick<Services, 'agents' | 'sandboxes'>,
): ExtensionFeature {
  const library = new SkillLibrary(services);
  const tools = skillTools(services, library);

  return {
    prepare: (projectId, when) => library.prepare(projectId, when),
    tools: () => tools,
    commands: skillCommands(services, library),

    prompt(projectId) {
      const skills = library
        .inventory(projectId)
        .loaded.filter(({ forModel }) => forModel)
        .map(({ name, description }) => `- ${name}: ${description}`);
      return skills.length > 0 ? [loadPrompt('skills', { skills: skills.join('\n') })] : [];
    },

    skills(projectId) {
      const { loaded, problems } = library.inventory(projectId);
      return {
        loaded: loaded.map(({ name, description, folder }) => ({
          name,
          description,
          source: folder.origin,
        })),
        problems,
      };
    },
  };
}
