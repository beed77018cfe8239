/** Pieces of a paragraph, each with its kind: plain, strong or math. */
export type Paragraph = [string, string][];

export interface Parts {
  scores: string[] | null;
  side: string;
  dock: string[];
  badge: string;
  new_row: boolean;
  steps: boolean;
  moves: boolean;
}

export interface Goal {
  text: Paragraph;
  hint: Paragraph;
  options: string[];
  visits: boolean;
}

export interface Page {
  id: string;
  title: string;
  text: Paragraph[];
  task: Paragraph[];
  parts: Parts;
  tries: string[];
  readout: boolean;
  knob: string[];
  goals: Goal[];
  reached: number;
}

export interface Course {
  contents: { id: string; title: string; exercise: boolean; done: boolean }[];
  page: Page | null;
  unsaved: string;
}
