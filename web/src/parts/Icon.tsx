const PATHS = {
  logo: "M8 2v4M8 6 4 9v2M8 6l4 3v2M2 11h4v3H2zM10 11h4v3h-4z",
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6",
  redo: "m10.5 3 3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h4",
  down: "m4 6 4 4 4-4",
  up: "m4 10 4-4 4 4",
  left: "m10 4-4 4 4 4",
  right: "m6 4 4 4-4 4",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "m4 4 8 8M12 4l-8 8",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  pin: "M5.5 2h5M6.5 2v4L4 9.5h8L9.5 6V2M8 9.5V14",
  note: "M3 3h10v7l-3 3H3zM13 10h-3v3M5.5 6h5",
  ban: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M4.2 4.2l7.6 7.6",
  theme: "M13.5 9.5a5.8 5.8 0 0 1-7-7 5.8 5.8 0 1 0 7 7",
  warn: "M8 2.5 14 13H2zM8 6.5v3M8 11.2v.1",
  sum: "M12 4.5V3H4l4.5 5L4 13h8v-1.5",
  tick: "m3 8.5 3.5 3.5L13 4.5",
  lock: "M4 7h8v6.5H4zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  file: "M8 11V3M5 6l3-3 3 3M2.5 10.5v3h11v-3",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface ButtonProps {
  name: keyof typeof PATHS;
  label: string;
  onClick(): void;
  disabled?: boolean;
}

export function IconButton({ name, label, ...rest }: ButtonProps) {
  return (
    <button type="button" class="quiet square" aria-label={label} title={label} {...rest}>
      <Icon name={name} />
    </button>
  );
}
