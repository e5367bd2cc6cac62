import { render } from 'preact';
import { App } from './shell/app.js';
import './styles/base.css';
import './styles/controls.css';
import './styles/views.css';
import './styles/timeline.css';

render(<App />, document.body);
