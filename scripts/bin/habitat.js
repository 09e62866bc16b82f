#!/usr/bin/env node
import { onRecentNode, startProgram } from '../launch.js';

await onRecentNode(() => startProgram({ bin: 'habitat' }));
