import type { JSX } from 'preact';
import type { AgentCard } from '@a2a/protocol';
import { Badge, Facts } from '../parts/labels.js';

export function CardView({ card }: { card: AgentCard }): JSX.Element {
  const { name, version, description, skills = [], capabilities, supportedInterfaces = [] } = card;
  const facts = {
    Takes: card.defaultInputModes?.join(', '),
    Gives: card.defaultOutputModes?.join(', '),
    Streaming: capabilities?.streaming ? 'yes' : 'no',
    Webhooks: capabilities?.pushNotifications ? 'yes' : 'no',
  };
  return (
    <section class="panel padded stack card" aria-label="Agent card">
      <h2>
        {name} <span class="muted">{version}</span>
      </h2>
      <p class="said">{description}</p>
      <Facts facts={facts} />
      {skills.length > 0 && <h3>Skills</h3>}
      {skills.map((skill) => (
        <div key={skill.id}>
          <div class="row">
            <strong>{skill.name}</strong>
            {skill.tags?.map((tag) => (
              <Badge key={tag} tone="plain">
                {tag}
              </Badge>
            ))}
          </div>
          <p class="said muted">{skill.description}</p>
          {skill.examples?.map((example) => (
            <p key={example} class="said code">
              {example}
            </p>
          ))}
        </div>
      ))}
      <h3>Interfaces</h3>
      <ul>
        {supportedInterfaces.map(({ protocolBinding, protocolVersion, url }) => (
          <li>
            {protocolBinding} {protocolVersion} <code>{url}</code>
          </li>
        ))}
      </ul>
      <details>
        <summary>The card as JSON</summary>
        <p class="said code">{JSON.stringify(card, null, 2)}</p>
      </details>
    </section>
  );
}
