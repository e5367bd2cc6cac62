const SENTENCES = new Intl.Segmenter(undefined, { granularity: 'sentence' });
const WORDS = new Intl.Segmenter(undefined, { granularity: 'word' });

export function sentencesOf(text: string): string[] {
  return Array.from(SENTENCES.segment(text), ({ segment }) => segment.trim()).filter(Boolean);
}

export function describeSentence(sentence: string, index: number): string {
  const words = wordsOf(sentence);
  const longest = words.reduce((best, word) => (word.length > best.length ? word : best), '');
  return `Sentence ${index + 1}: ${words.length} words, the longest is "${longest}".\n`;
}

export function summarize(text: string): string {
  const words = wordsOf(text.toLowerCase());
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const commonest = [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3)
    .map(([word, count]) => `${word} (${count})`);
  return `In all: ${words.length} words, ${counts.size} different. Commonest: ${commonest.join(', ')}.\n`;
}

function wordsOf(text: string): string[] {
  return Array.from(WORDS.segment(text)).flatMap(({ segment, isWordLike }) => (isWordLike ? segment : []));
}
