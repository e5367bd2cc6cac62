import { Module } from '@nestjs/common';
import { A2aNode } from './a2a-node.js';
import { ConfigurableModuleClass } from './a2a-options.js';

/** Makes a Nest application a node of the cluster, through `forRoot` or `forRootAsync`. It listens on its own ports. */
@Module({ providers: [A2aNode], exports: [A2aNode] })
export class A2aModule extends ConfigurableModuleClass {}
