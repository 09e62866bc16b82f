import { configSchemaOf } from '../../habitat/core/workspace/config.ts';
import * as settings from '../../habitat/settings.ts';

export const configSchema = configSchemaOf(Object.values(settings));
